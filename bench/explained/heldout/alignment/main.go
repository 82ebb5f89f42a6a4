// Alignment scores sequences against a reference that all read under a sync.RWMutex, and counts its
// progress in an atomic. It scales.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
)

type reference struct {
	mu    sync.RWMutex
	bases [500]byte
}

func (r *reference) align(seed int) int {
	random := rand.NewPCG(uint64(seed), 8)
	r.mu.RLock()
	defer r.mu.RUnlock()
	var row [501]int
	for range 300 {
		base, diagonal := byte(random.Uint64()&3), 0
		for j, b := range r.bases {
			if b == base {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], max(diagonal, row[j], row[j+1])
		}
	}
	return row[500]
}

func main() {
	n := flag.Int("n", 510, "number of sequences")
	flag.Parse()
	var r reference
	for i := range r.bases {
		r.bases[i] = byte(i * i >> 3 & 3)
	}
	var done, score atomic.Int64
	forEach(*n, func(i int) {
		score.Add(int64(r.align(i)))
		done.Add(1)
	})
	fmt.Println(done.Load(), score.Load())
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
