// Collatz follows Collatz sequences, and counts their steps in one shared counter. The repair counts
// in a counter for each batch.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

func main() {
	n := flag.Int("n", 250, "number of batches")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	var steps atomic.Int64
	forEach(*n, func(batch int) {
		counter := &steps
		if *repaired {
			counter = new(atomic.Int64)
			defer func() { steps.Add(counter.Load()) }()
		}
		for start := range 1000 {
			follow(uint64(batch*1000+start+1), counter)
		}
	})
	fmt.Println(steps.Load())
}

func follow(x uint64, steps *atomic.Int64) {
	for x != 1 {
		if x%2 == 0 {
			x /= 2
		} else {
			x = 3*x + 1
		}
		steps.Add(1) // cause: atomic
	}
}

// forEach calls body for each index below n, on a goroutine for each CPU.
func forEach(n int, body func(i int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				body(i)
			}
		})
	}
	wg.Wait()
}
