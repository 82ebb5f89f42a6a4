// Brighten makes many passes over a film that no cache holds. The repair makes all the passes over one
// frame before the next.
package main

import (
	"flag"
	"fmt"
	"hash/crc32"
	"runtime"
	"sync"
	"sync/atomic"
)

const frameSize, passes = 64 << 10, 24

func main() {
	n := flag.Int("n", 1000, "number of frames")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	film := make([]byte, *n*frameSize)
	frame := func(i int) []byte { return film[i*frameSize:][:frameSize] }
	if *repaired {
		forEach(*n, func(i int) {
			for range passes {
				brighten(frame(i))
			}
		})
	} else {
		for range passes {
			forEach(*n, func(i int) { brighten(frame(i)) })
		}
	}
	fmt.Println(crc32.ChecksumIEEE(frame(*n - 1)))
}

// brighten changes one channel of the 64 that each pixel has.
func brighten(frame []byte) {
	for i := 0; i < len(frame); i += 64 { // cause: bandwidth
		frame[i] += 3 // cause: bandwidth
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
