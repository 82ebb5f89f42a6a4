// Dice rolls dice in a task for each CPU, into tallies that lie side by side. The repair sets them
// apart.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
)

// A tally is atomic so that a display could read it meanwhile.
type tally [2]atomic.Uint32

func roll(into *tally, lo, hi int) {
	for i := lo; i < hi; i++ {
		x := uint64(i) * 0x9e3779b97f4a7c15
		into[(x>>40%6+x>>20%6)/7].Add(1) // cause: false-sharing
	}
}

func main() {
	n := flag.Int("n", 21000000, "number of rolls")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	tasks, gap := runtime.GOMAXPROCS(0), 1
	var tallies []tally
	sched.Main(func(t *sched.Task) error {
		if *repaired {
			gap = 32
		}
		tallies = make([]tally, tasks*gap)
		for i := range tasks {
			t.Apply(func(*sched.Task) { roll(&tallies[i*gap], i**n/tasks, (i+1)**n/tasks) })
		}
		return nil
	})
	var high uint32
	for i := range tallies {
		high += tallies[i][1].Load()
	}
	fmt.Println(high)
}
