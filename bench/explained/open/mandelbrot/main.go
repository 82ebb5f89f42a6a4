// Mandelbrot draws rows that a pool takes from a channel. It scales.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

func main() {
	n := flag.Int("n", 580, "number of rows")
	flag.Parse()
	rows := make(chan int, *n)
	for y := range *n {
		rows <- y
	}
	close(rows)
	var total atomic.Int64
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for y := range rows {
				total.Add(draw(2*float64(y)/float64(*n) - 1))
			}
		})
	}
	wg.Wait()
	fmt.Println(total.Load())
}

func draw(y float64) (steps int64) {
	for x := range 1000 {
		c, z := complex(float64(x)/400-2, y), 0i
		for i := 0; i < 250 && real(z)*real(z)+imag(z)*imag(z) < 4; i++ {
			z = z*z + c
			steps++
		}
	}
	return steps
}
