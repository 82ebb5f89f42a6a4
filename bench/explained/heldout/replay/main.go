// Replay waits for a rate limit before each warm-up request, and then replays sessions in a goroutine
// each, of which one is far the longest. The repair warms up at once, and shares out the events.
package main

import (
	"crypto/md5"
	"encoding/binary"
	"flag"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

func warmUp(requests int) {
	limit := time.NewTicker(5 * time.Millisecond)
	defer limit.Stop()
	for range requests {
		<-limit.C // cause: blocking
	}
}

func apply(event int) uint64 {
	state := md5.Sum([]byte(strconv.Itoa(event)))
	for range 1000 {
		state = md5.Sum(state[:]) // cause: straggler
	}
	return binary.LittleEndian.Uint64(state[:])
}

func replay(events int) (sum uint64) {
	for event := range events {
		sum += apply(event) // cause: straggler
	}
	return sum
}

func main() {
	n := flag.Int("n", 50, "number of events in a short session")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	sessions := []int{*n, *n, 24 * *n, *n, *n}
	var sum atomic.Uint64
	if *repaired {
		warmUp(1)
		for _, events := range sessions {
			forEach(events, func(event int) { sum.Add(apply(event)) })
		}
	} else {
		warmUp(*n / 3)
		var wg sync.WaitGroup
		for _, events := range sessions {
			wg.Go(func() { sum.Add(replay(events)) }) // cause: straggler
		}
		wg.Wait()
	}
	fmt.Println(sum.Load())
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
