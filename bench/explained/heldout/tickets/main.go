// Tickets gives every event a number from one shared sequence. The repair reserves the numbers of a
// piece at once.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"sync/atomic"

	"github.com/spindle/spindle/sched/par"
)

type sequence struct{ last atomic.Uint64 }

func (s *sequence) reserve(count int) uint64 {
	return s.last.Add(uint64(count)) - uint64(count) // cause: atomic
}

func scramble(id uint64) uint64 {
	for range 4 {
		id = (id ^ id>>31) * 0xbf58476d1ce4e5b9
	}
	return id
}

func issue(s *sequence, count int) (sum uint64) {
	for range count {
		sum += scramble(s.reserve(1)) // cause: atomic
	}
	return sum
}

func issueReserved(s *sequence, count int) (sum uint64) {
	first := s.reserve(count)
	for i := range uint64(count) {
		sum += scramble(first + i)
	}
	return sum
}

func main() {
	n := flag.Int("n", 15000000, "number of events")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	var s sequence
	var sum atomic.Uint64
	form := issue
	if *repaired {
		form = issueReserved
	}
	if err := par.Range(context.Background(), *n, func(lo, hi int) { sum.Add(form(&s, hi-lo)) }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(sum.Load())
}
