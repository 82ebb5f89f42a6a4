// Subsets searches for subsets of a given sum, and counts the nodes of the search in one shared
// counter. The repair counts for each target.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"sync/atomic"

	"github.com/spindle/spindle/sched/par"
)

var weights = []int{3, 34, 4, 12, 5, 2, 27, 19, 8, 41, 23, 7, 15, 30, 11, 9, 21}

func search(from, left int, visited *atomic.Int64) int {
	visited.Add(1) // cause: atomic
	if left == 0 {
		return 1
	}
	if left < 0 || from == len(weights) {
		return 0
	}
	return search(from+1, left-weights[from], visited) + search(from+1, left, visited)
}

func main() {
	n := flag.Int("n", 140, "number of targets")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	var visited atomic.Int64
	found, err := par.MapReduce(context.Background(), *n, 0, func(i int) int {
		counter := &visited
		if *repaired {
			counter = &new([16]atomic.Int64)[0]
			defer func() { visited.Add(counter.Load()) }()
		}
		return search(0, 120+i%30, counter)
	}, func(a, b int) int { return a + b })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found, visited.Load())
}
