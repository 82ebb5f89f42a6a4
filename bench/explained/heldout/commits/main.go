// Commits has one task wait for the disk after each record, before it applies the task that indexes
// it. The repair waits once for 32 records.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/sched"
)

// flush stands for an fsync of 2 ms.
func flush() {
	time.Sleep(2 * time.Millisecond) // cause: blocking
}

func index(record int) uint64 {
	var terms [8000]uint32
	r := rand.NewPCG(uint64(record), 9)
	for i := range terms {
		terms[i] = uint32(r.Uint64())
	}
	slices.Sort(terms[:])
	return uint64(terms[len(terms)/2])
}

func commit(t *sched.Task, records, batch int, sum *atomic.Uint64) {
	for record := range records {
		if record%batch == 0 {
			flush() // cause: blocking
		}
		t.Apply(func(*sched.Task) { sum.Add(index(record)) })
	}
}

func main() {
	n := flag.Int("n", 100, "number of records")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	var sum atomic.Uint64
	sched.Main(func(t *sched.Task) error {
		batch := 1
		if *repaired {
			batch = 32
		}
		commit(t, *n, batch, &sum)
		return nil
	})
	fmt.Println(sum.Load())
}
