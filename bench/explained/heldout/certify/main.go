// Certify draws candidates in a pool, and tests them all in the one goroutine that collects them. The
// repair runs a collector for each CPU.
package main

import (
	"crypto/sha512"
	"flag"
	"fmt"
	"math/big"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
)

func draw(seed int) *big.Int {
	digest := sha512.Sum512([]byte(strconv.Itoa(seed)))
	digest[63] |= 1
	return new(big.Int).SetBytes(digest[:])
}

func collect(candidates <-chan *big.Int, residues *atomic.Uint64) {
	var residue big.Int
	for c := range candidates {
		residue.Exp(big.NewInt(2), c, c) // cause: stage
		residues.Add(uint64(residue.BitLen()))
	}
}

func main() {
	n := flag.Int("n", 1100, "number of candidates")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	candidates := make(chan *big.Int, 64)
	collectors := 1
	if *repaired {
		collectors = runtime.GOMAXPROCS(0)
	}
	var residues atomic.Uint64
	var wg sync.WaitGroup
	for range collectors {
		wg.Go(func() { collect(candidates, &residues) })
	}
	forEach(*n, func(i int) { candidates <- draw(i) })
	close(candidates)
	wg.Wait()
	fmt.Println(residues.Load())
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
