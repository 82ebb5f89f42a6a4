// Invoices totals invoices in parallel, and then writes them all as JSON. The repair writes each where
// it is totalled.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

type invoice struct {
	Number  int
	Amounts [300]float64
}

func total(in *invoice, number int) {
	in.Number = number
	for i := range in.Amounts {
		amount := float64(number + i)
		for month := range 12 {
			amount += math.Log1p(amount) / float64(month+1)
		}
		in.Amounts[i] = amount
	}
}

func write(in *invoice) uint32 {
	checksum := crc32.NewIEEE()
	if err := json.NewEncoder(checksum).Encode(in); err != nil { // cause: serial
		log.Fatal(err)
	}
	return checksum.Sum32()
}

func export(invoices []invoice) (sum uint32) {
	for i := range invoices {
		sum += write(&invoices[i]) // cause: serial
	}
	return sum
}

func main() {
	n := flag.Int("n", 800, "number of invoices")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	invoices := make([]invoice, *n)
	var sum atomic.Uint32
	forEach(*n, func(i int) {
		total(&invoices[i], i)
		if *repaired {
			sum.Add(write(&invoices[i]))
		}
	})
	if !*repaired {
		sum.Store(export(invoices))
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
