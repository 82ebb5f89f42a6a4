// Spelling finds the edit distance between pairs of words, with a new table for each pair. The repair
// uses one table for each batch.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
)

const longest = 14

func main() {
	n := flag.Int("n", 88, "number of batches")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	var total atomic.Int64
	forEach(*n, func(batch int) {
		r := rand.New(rand.NewPCG(uint64(batch), 5))
		var a, b [longest]byte
		var table [][]int
		sum := 0
		for range 400 {
			for i := range a {
				a[i], b[i] = byte(r.Uint32()&3), byte(r.Uint32()&3)
			}
			if table == nil || !*repaired {
				table = newTable()
			}
			sum += distance(table, a[:], b[:])
		}
		total.Add(int64(sum))
	})
	fmt.Println(total.Load())
}

func newTable() [][]int {
	table := make([][]int, 64) // cause: allocation
	for i := range longest + 1 {
		table[i] = make([]int, 64) // cause: allocation
		table[i][0], table[0][i] = i, i
	}
	return table
}

func distance(table [][]int, a, b []byte) int {
	for i := range a {
		for j := range b {
			change := table[i][j]
			if a[i] != b[j] {
				change++
			}
			table[i+1][j+1] = min(change, table[i][j+1]+1, table[i+1][j]+1)
		}
	}
	return table[len(a)][len(b)]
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
