// Billing waits for each tariff in turn, and then rates calls with a shared count of them. The repair
// asks for the tariffs at once, and counts for each account.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// tariff stands for a query that takes 3 ms.
func tariff(account int) uint64 {
	time.Sleep(3 * time.Millisecond) // cause: blocking
	return uint64(account%9 + 1)
}

func rate(price uint64, rated *atomic.Int64) (bill uint64) {
	for call := range uint64(500_000) {
		bill += price * (call * 2654435761 % 600)
		rated.Add(1) // cause: atomic
	}
	return bill
}

func main() {
	n := flag.Int("n", 44, "number of accounts")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	prices := make([]uint64, *n)
	var queries sync.WaitGroup
	for i := range prices {
		if *repaired {
			queries.Go(func() { prices[i] = tariff(i) })
		} else {
			prices[i] = tariff(i)
		}
	}
	queries.Wait()
	var rated atomic.Int64
	bills := make([]uint64, *n)
	forEach(*n, func(i int) {
		counter := &rated
		if *repaired {
			counter = &new([16]atomic.Int64)[0]
			defer func() { rated.Add(counter.Load()) }()
		}
		bills[i] = rate(prices[i], counter)
	})
	fmt.Println(rated.Load(), slices.Max(bills))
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
