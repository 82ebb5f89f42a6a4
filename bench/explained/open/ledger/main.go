// Ledger prices orders while it holds a home-made spin lock. The repair holds it only for the sum.
package main

import (
	"flag"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

type ledger struct {
	busy  atomic.Bool
	total uint64
}

func (l *ledger) acquire() {
	for !l.busy.CompareAndSwap(false, true) { // cause: spinning
		continue
	}
}

func (l *ledger) post(order int, priceFirst bool) {
	var amount uint64
	if priceFirst {
		amount = price(order)
	}
	l.acquire() // cause: spinning
	if !priceFirst {
		amount = price(order)
	}
	l.total += amount
	l.busy.Store(false)
}

func price(order int) uint64 {
	value := 0.0
	for day := range 600 {
		value += float64(order%97) * math.Exp(-0.001*float64(day))
	}
	return uint64(value)
}

func main() {
	n := flag.Int("n", 15000, "number of orders")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	var l ledger
	forEach(*n, func(order int) { l.post(order, *repaired) })
	fmt.Println(l.total)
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
