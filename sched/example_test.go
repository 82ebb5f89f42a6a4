package sched_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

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

type interval struct {
	from, to int64
	sum      *atomic.Int64
}

func sumSquares(t *sched.Task, s interval) {
	for s.to-s.from > 1 {
		middle := (s.from + s.to) / 2
		sched.Apply(t, sumSquares, interval{middle, s.to, s.sum})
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
	if err := rt.Apply(func(t *sched.Task) { sumSquares(t, interval{0, 1000, &sum}) }); err != nil {
		log.Fatal(err)
	}
	err = rt.Close() // waits for every task
	fmt.Println(sum.Load(), err)
	// Output: 332833500 <nil>
}

func fibonacci(t *sched.Task, n int) int {
	if n < 2 {
		return n
	}
	a, b := sched.Fork(t, fibonacci, n-1, n-2)
	return a + b
}

// Run needs no runtime of the caller's, so a library can use it.
func ExampleFork() {
	err := sched.Run(context.Background(), func(t *sched.Task) error {
		fmt.Println(fibonacci(t, 15))
		return nil
	})
	fmt.Println(err)
	// Output:
	// 610
	// <nil>
}

func ExampleTryJoin() {
	err := sched.Run(context.Background(), func(t *sched.Task) error {
		return sched.TryJoin(t,
			func(t *sched.Task) error { return sched.Sleep(t.Context(), time.Hour) },
			func(*sched.Task) error { return errors.New("no need to wait") })
	})
	fmt.Println(err)
	// Output: no need to wait
}

func ExampleThen() {
	height := sched.NewPromise[int]()
	go height.Fulfil(7, nil)
	err := sched.Run(context.Background(), func(t *sched.Task) error {
		width := sched.Async(t, func(*sched.Task) (int, error) { return 6, nil })
		area := sched.Then(t, sched.WhenAll(width, height.Future()), func(_ *sched.Task, sides []int) (int, error) {
			return sides[0] * sides[1], nil
		})
		value, err := area.Get(t.Context())
		fmt.Println(value)
		return err
	})
	fmt.Println(err)
	// Output:
	// 42
	// <nil>
}

func ExampleLocal() {
	var sums sched.Local[int]
	err := sched.Run(context.Background(), func(t *sched.Task) error {
		for n := range 100 {
			t.Apply(func(*sched.Task) { sums.With(func(sum *int) { *sum += n }) })
		}
		return nil
	})
	fmt.Println(sums.Combine(func(a, b int) int { return a + b }), err)
	// Output: 4950 <nil>
}
