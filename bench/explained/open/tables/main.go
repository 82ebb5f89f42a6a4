// Tables fills a table before Main, and then searches it under a sync.Mutex that it does not need. The
// repair fills it in parallel, and drops the lock.
package main

import (
	"flag"
	"fmt"
	"math"
	"sync"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func entry(i int) float64 {
	sum := 0.0
	for term := range 1500 {
		sum += math.Cos(float64(i*term)) / float64(term+1) // cause: serial
	}
	return sum
}

func fill(table []float64) {
	for i := range table {
		table[i] = entry(i) // cause: serial
	}
}

var mu sync.Mutex

func guardedRank(table []float64, i int) int {
	mu.Lock()             // cause: lock
	defer mu.Unlock()     // cause: lock
	return rank(table, i) // cause: lock
}

func rank(table []float64, i int) (below int) {
	for _, v := range table { // cause: lock
		if math.Exp(v) < table[i] { // cause: lock
			below++
		}
	}
	return below
}

func main() {
	n := flag.Int("n", 2600, "number of entries")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	table, query := make([]float64, *n), rank
	if !*repaired {
		fill(table)
		query = guardedRank
	}
	sched.Main(func(t *sched.Task) error {
		if *repaired {
			if err := par.For(t.Context(), *n, func(i int) { table[i] = entry(i) }); err != nil {
				return err
			}
		}
		sum, err := par.MapReduce(t.Context(), *n, 0, func(i int) int { return query(table, i) }, func(a, b int) int { return a + b })
		fmt.Println(sum)
		return err
	})
}
