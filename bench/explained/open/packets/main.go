// Packets classifies packets, with statistics for each goroutine that lie side by side. The repair
// sets them apart.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

type stats struct{ packets, bytes atomic.Int64 }

func main() {
	n := flag.Int("n", 14000000, "number of packets")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	workers, gap := runtime.GOMAXPROCS(0), 1
	if *repaired {
		gap = 16
	}
	all := make([]stats, workers*gap)
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() { receive(&all[w*gap], w**n/workers, (w+1)**n/workers) })
	}
	wg.Wait()
	var packets, size int64
	for i := range all {
		packets += all[i].packets.Load()
		size += all[i].bytes.Load()
	}
	fmt.Println(packets, size)
}

func receive(s *stats, lo, hi int) {
	for i := lo; i < hi; i++ {
		header := uint64(i) * 0x9e3779b97f4a7c15
		s.packets.Add(1)                    // cause: false-sharing
		s.bytes.Add(int64(64 + header>>54)) // cause: false-sharing
	}
}
