package sched_test

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func ExampleRuntime_Run() {
	rt, err := sched.New(sched.Workers(2))
	if err != nil {
		log.Fatal(err)
	}
	mu, sum := lock.NewMutex("sum"), 0
	err = rt.Run(context.Background(), func(t *sched.Task) error {
		for n := range 100 {
			t.Apply(func(*sched.Task) {
				mu.Lock()
				defer mu.Unlock()
				sum += n
			})
		}
		return nil
	})
	tasks, _ := rt.Snapshot().Value("/threads/count/cumulative")
	acquired, _ := rt.Snapshot().Value("/locks/count/acquired@sum")
	fmt.Println(sum, tasks, acquired, err, rt.Close())
	// Output: 4950 101 100 <nil> <nil>
}

type span struct {
	from, to int64
	sum      *atomic.Int64
}

func sumSquares(t *sched.Task, s span) {
	for s.to-s.from > 1 {
		middle := (s.from + s.to) / 2
		sched.Apply(t, sumSquares, span{middle, s.to, s.sum})
		s.to = middle
	}
	s.sum.Add(s.from * s.from)
}

// With a plain function and an argument, a task needs no closure.
func ExampleApply() {
	rt, err := sched.New()
	if err != nil {
		log.Fatal(err)
	}
	var sum atomic.Int64
	if err := rt.Apply(func(t *sched.Task) { sumSquares(t, span{0, 1000, &sum}) }); err != nil {
		log.Fatal(err)
	}
	err = rt.Close() // waits for every task
	fmt.Println(sum.Load(), err)
	// Output: 332833500 <nil>
}
