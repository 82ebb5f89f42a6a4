package sched

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/measure/span"
)

// A Promise is a future that any task or goroutine can fulfil. It needs no
// runtime. The zero value is ready for use, and must not be copied.
type Promise[R any] struct {
	future    Future[R]
	fulfilled atomic.Bool
}

// NewPromise returns a promise that has not been fulfilled.
func NewPromise[R any]() *Promise[R] { return new(Promise[R]) }

// Future returns the future that Fulfil resolves.
func (p *Promise[R]) Future() *Future[R] { return &p.future }

// Fulfil resolves the future. It panics if that has been done before.
func (p *Promise[R]) Fulfil(value R, err error) {
	if !p.fulfilWith(value, statusOf(err)) {
		panic("sched: promise fulfilled twice")
	}
}

func (p *Promise[R]) fulfilWith(value R, s *status) bool {
	first := !p.fulfilled.Swap(true)
	if first {
		p.future.resolve(value, s)
	}
	return first
}

// Then is [Async] for a task that needs another future's value. The task is
// queued only once that is there, so it never waits. If the other future fails, f
// is not called, and the result has the same error.
//
// The task belongs to t's Run from now on: the Run does not end until the other
// future resolves, or the Run is cancelled.
func Then[A, R any](t *Task, after *Future[A], f func(*Task, A) (R, error)) *Future[R] {
	if f == nil {
		panic(errNilFunction("Then"))
	}
	checkFutures("Then", after)
	label := t.check().Count("Then")
	here := span.Here()
	next := &Future[R]{body: func(t *Task) (R, error) {
		span.Follow(here)
		value, err := after.result()
		if err != nil {
			var none R
			return none, err
		}
		return f(t, value)
	}}
	next.job = engine.Job{Run: runFuture[R], Label: label}
	var queued atomic.Bool
	queue := func() {
		if !queued.Swap(true) {
			next.job.Submit()
		}
	}
	if after.Ready() {
		queue()
		return next
	}
	// Queued by a cancellation, the task is dropped without looking at after.
	stop, forget := context.AfterFunc(label.Context(), queue), after.state.whenResolved(&next.state, queue)
	next.state.whenResolved(nil, func() {
		stop()
		forget()
	})
	return next
}

// WhenAll returns a future of all the values, in the order given. It fails as soon
// as one of the futures does, with that error.
func WhenAll[R any](futures ...*Future[R]) *Future[[]R] {
	checkFutures("WhenAll", futures...)
	all, values := NewPromise[[]R](), make([]R, len(futures))
	var open atomic.Int64
	open.Store(int64(len(futures)) + 1)
	var paths span.Meeting
	arrive := func() {
		if open.Add(-1) == 0 {
			all.fulfilWith(values, &status{path: paths.Longest()})
		}
	}
	all.follow(len(futures), func(i int) func() {
		f := futures[i]
		return f.state.whenResolved(&all.future.state, func() {
			s := f.state.status.Load()
			if s.err != nil {
				all.fulfilWith(nil, s)
				return
			}
			paths.Add(s.path)
			values[i] = f.value
			arrive()
		})
	})
	arrive()
	return all.Future()
}

// WhenAny returns a future of the index of the first future to resolve, with a
// value or with an error. Given no futures, it fails.
func WhenAny[R any](futures ...*Future[R]) *Future[int] {
	checkFutures("WhenAny", futures...)
	first := NewPromise[int]()
	if len(futures) == 0 {
		first.Fulfil(-1, errors.New("sched: WhenAny of no futures"))
	}
	first.follow(len(futures), func(i int) func() {
		return futures[i].state.whenResolved(nil, func() { first.fulfilWith(i, &status{path: futures[i].state.status.Load().path}) })
	})
	return first.Future()
}

// follow listens to n futures for as long as p is not fulfilled.
func (p *Promise[R]) follow(n int, listen func(i int) (forget func())) {
	var forgets []func()
	for i := 0; i < n && !p.future.Ready(); i++ {
		forgets = append(forgets, listen(i))
	}
	p.future.state.whenResolved(nil, func() {
		for _, forget := range forgets {
			forget()
		}
	})
}

func checkFutures[R any](call string, futures ...*Future[R]) {
	if slices.Contains(futures, nil) {
		panic(fmt.Errorf("sched: %s with a nil future", call))
	}
}
