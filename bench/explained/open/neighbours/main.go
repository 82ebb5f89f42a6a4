// Neighbours counts close pairs of points. Each goroutine gets an equal run of rows, though the first
// rows are the longest. The repair deals the rows out in turn.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
)

type point struct{ x, y float64 }

func main() {
	n := flag.Int("n", 13000, "number of points")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	r := rand.New(rand.NewPCG(1, 2))
	points := make([]point, *n)
	for i := range points {
		points[i] = point{r.Float64(), r.Float64()}
	}
	fmt.Println(closePairs(points, *repaired))
}

func closePairs(points []point, interleave bool) int64 {
	var total atomic.Int64
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for w := range workers {
		lo, hi, step := w*len(points)/workers, (w+1)*len(points)/workers, 1 // cause: straggler
		if interleave {
			lo, hi, step = w, len(points), workers
		}
		wg.Go(func() { total.Add(countRows(points, lo, hi, step)) }) // cause: straggler
	}
	wg.Wait()
	return total.Load()
}

func countRows(points []point, lo, hi, step int) (count int64) {
	for i := lo; i < hi; i += step {
		p := points[i]
		for _, q := range points[i+1:] { // cause: straggler
			if dx, dy := p.x-q.x, p.y-q.y; dx*dx+dy*dy < 0.001 { // cause: straggler
				count++
			}
		}
	}
	return count
}
