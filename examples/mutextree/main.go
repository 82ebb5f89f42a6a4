// Mutextree is a program that does not scale, and whose counters say why.
//
// It counts the Collatz steps of some eleven million numbers in a tree of tasks of
// about 15 µs each. The tasks share three mutexes, and the last one to finish
// fires an event. One mutex is held for far too long:
//
//	go run ./examples/mutextree --threads=2 --print-counters
//	go run ./examples/mutextree --threads=2 --print-counters --repaired
//
// docs/tutorial.md takes it from there to --local.
package main

import (
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/spindle/spindle/sched"
)

// Beyond maxTasks, the check would need more than a gigabyte.
const maxTasks = 5_000_000

func main() {
	tasks := flag.Int("tasks", 131_071, "number of tasks in the tree")
	repaired := flag.Bool("repaired", false, "count the steps before locking the histogram")
	local := flag.Bool("local", false, "keep a tally for each worker, and add them up at the end")

	var got *tally
	sched.Main(func(t *sched.Task) error {
		if *tasks < 1 || *tasks > maxTasks {
			return fmt.Errorf("--tasks=%d: give a number from 1 to %d", *tasks, maxTasks)
		}
		start := time.Now()
		var err error
		if *local {
			got, err = surveyLocally(t.Context(), *tasks)
		} else {
			got, err = newSurvey(*tasks, *repaired).run(t)
		}
		if err != nil {
			return err
		}
		fmt.Printf("%d tasks in %.3f s: up to %d, the longest Collatz chain starts at %d and has %d steps\n",
			*tasks, time.Since(start).Seconds(), *tasks*perTask, got.longest.start, got.longest.steps)
		return nil
	})

	// The check comes after Main, so that it stays out of the counters.
	if want := tallySerially(*tasks * perTask); *got != *want {
		log.Fatalf("wrong result: the tasks found %+v, a serial count %+v", *got, *want)
	}
}
