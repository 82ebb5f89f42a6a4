// Primes tests ranges of numbers behind a semaphore of 128 permits, while an idle goroutine waits to
// report progress. It scales.
package main

import (
	"flag"
	"fmt"
	"log"
	"sync"
	"sync/atomic"
	"time"
)

func main() {
	n := flag.Int("n", 360, "number of ranges")
	flag.Parse()
	var found atomic.Int64
	go func() {
		for range time.Tick(5 * time.Second) {
			log.Println(found.Load(), "so far")
		}
	}()
	permits := make(chan struct{}, 128)
	var wg sync.WaitGroup
	for i := range *n {
		permits <- struct{}{}
		wg.Go(func() {
			defer func() { <-permits }()
			found.Add(count(10_000_001+uint32(i)*1000, 1000))
		})
	}
	wg.Wait()
	fmt.Println(found.Load())
}

func count(from, length uint32) (primes int64) {
candidates:
	for x := from; x < from+length; x += 2 {
		for d := uint32(3); d*d <= x; d += 2 {
			if x%d == 0 {
				continue candidates
			}
		}
		primes++
	}
	return primes
}
