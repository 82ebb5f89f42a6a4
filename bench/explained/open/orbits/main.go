// Orbits is a pipeline whose dear stage has a goroutine for each CPU, between two cheap ones that
// mostly wait. It scales.
package main

import (
	"flag"
	"fmt"
	"math"
	"runtime"
	"sync"
)

func main() {
	n := flag.Int("n", 360, "number of orbits")
	flag.Parse()
	speeds, radii := make(chan float64, 32), make(chan float64, 32)
	go func() {
		defer close(speeds)
		for i := range *n {
			speeds <- 0.9 + float64(i%40)/100
		}
	}()
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for speed := range speeds {
				radii <- apogee(speed)
			}
		})
	}
	go func() {
		wg.Wait()
		close(radii)
	}()
	sum := 0
	for r := range radii {
		sum += int(1000 * r)
	}
	fmt.Println(sum)
}

func apogee(speed float64) (farthest float64) {
	const dt = 0.001
	x, y, vx, vy := 1.0, 0.0, 0.0, speed
	for range 30_000 {
		r := math.Sqrt(x*x + y*y)
		pull := dt / (r * r * r)
		vx, vy = vx-x*pull, vy-y*pull
		x, y = x+vx*dt, y+vy*dt
		farthest = max(farthest, r)
	}
	return farthest
}
