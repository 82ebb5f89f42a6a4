// Queues simulates queues whose generators lie side by side, each behind a mutex that nobody else
// takes. The repair sets them apart.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

type generator struct {
	mu    sync.Mutex
	state uint64
}

func (g *generator) next() uint64 {
	g.mu.Lock()                                                 // cause: false-sharing
	g.state = g.state*6364136223846793005 + 1442695040888963407 // cause: false-sharing
	x := g.state >> 33                                          // cause: false-sharing
	g.mu.Unlock()                                               // cause: false-sharing
	return x
}

func simulate(g *generator, arrivals int) (waited int64) {
	var backlog int64
	for range arrivals {
		backlog = max(0, backlog+int64(g.next()%100)-55) // cause: false-sharing
		waited += backlog
	}
	return waited
}

func main() {
	n := flag.Int("n", 3000000, "number of arrivals at each queue")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	const queues = 4
	gap := 1
	if *repaired {
		gap = 16
	}
	generators := make([]generator, queues*gap)
	var waited atomic.Int64
	forEach(queues, func(q int) {
		g := &generators[q*gap]
		g.state = uint64(q)
		waited.Add(simulate(g, *n))
	})
	fmt.Println(waited.Load())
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
