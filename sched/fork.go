package sched

import (
	"context"
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/inline"
	"github.com/spindle/spindle/internal/measure/span"
)

// Fork returns f(a) and f(b), which may run in parallel. While the other workers
// have enough to do, it is two plain calls and allocates nothing, so recursion
// needs no cut-off.
//
// The halves may run one after the other, so they must not wait for each other.
// Both run even if the Run has been cancelled, and if they then stop early, it is
// for the caller to check its context before it trusts the results. A task that a half applies belongs
// to the Run, and Fork does not wait for it. If a half panics, Fork panics with
// the same value once the other has ended, or at once if that has not started.
func Fork[A, R any](t *Task, f func(*Task, A) R, a, b A) (R, R) {
	return inline.Pair(func() (R, R) {
		if t != nil && f != nil {
			if t.owner.IsCaller() {
				if w := t.worker; w.deque.Len() >= w.inlineAt && w.rt.idle.AllBusy() {
					w.account.Inline()
					return f(t, a), f(t, b)
				}
			}
		}
		return forkSlowly(t, f, a, b)
	})
}

// Join calls a and b, perhaps in parallel, and returns when both have. It behaves
// as [Fork] does.
func Join(t *Task, a, b func(*Task)) {
	if a == nil || b == nil {
		panic(errNilFunction("Join"))
	}
	Fork(t, func(t *Task, f func(*Task)) (_ struct{}) { f(t); return }, a, b)
}

// TryJoin is [Join] for halves that can fail. It returns the first error, which
// also cancels the context of the *Task that the halves are given. It does not
// fail the Run.
func TryJoin(t *Task, a, b func(*Task) error) error {
	if a == nil || b == nil {
		panic(errNilFunction("TryJoin"))
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var once sync.Once
	var first error
	Fork(&Task{label: t.label, ctx: ctx}, func(t *Task, f func(*Task) error) (returned bool) {
		defer func() {
			if !returned { // a panic stops the other half too
				cancel(nil)
			}
		}()
		if err := f(t); err != nil {
			once.Do(func() { first = err; cancel(err) })
		}
		return true
	}, a, b)
	return first
}

// forkSlowly also serves a handle that was captured or derived, or whose task has
// moved to another worker.
func forkSlowly[A, R any](t *Task, f func(*Task, A) R, a, b A) (R, R) {
	if f == nil {
		panic(errNilFunction("Fork"))
	}
	s := t.scope()
	w := t.callingWorker()
	if w == nil || w.label != t.label {
		return forkInNewTask(t, f, a, b)
	}
	if s.rt.classed {
		w = w.offerTurnAtFork()
	}
	if t != w.task && t.ctx == s.ctx {
		t = w.task
	}
	if s.rt.span != nil {
		joined := new(span.Meeting)
		defer joined.Leave()
		f = measuredHalf(t.label, f, joined)
	}
	if !w.hasSurplus() {
		return forkQueued(w, t, f, a, b)
	}
	w.account.Inline()
	return f(t, a), f(t, b)
}

// forkInNewTask forks for a caller that is no task of t's label.
func forkInNewTask[A, R any](t *Task, f func(*Task, A) R, a, b A) (first, second R) {
	var whole outcome
	var path *span.Path
	t.count("Fork")
	t.label.submit(func(task *Task) {
		whole.record(task.worker, func() {
			first, second = Fork(t, f, a, b)
			path = span.Here()
		})
	})
	whole.await(callingRunner())
	span.Follow(path)
	return first, second
}

// A half is the second half of a fork, where thieves can find it.
type half[A, R any] struct {
	job
	outcome
	f      func(*Task, A) R
	arg    A
	result R
}

func runHalf[A, R any](j *job, w *worker) {
	h, t := goruntime.Whole[half[A, R]](j), w.task
	if h.from.worker == nil { // the fork has a context of its own
		t = h.from
	}
	h.record(w, func() { h.result = h.f(t, h.arg) })
}

func forkQueued[A, R any](w *worker, t *Task, f func(*Task, A) R, a, b A) (R, R) {
	r, h := w.runner.Load(), &half[A, R]{job: job{run: runHalf[A, R], from: t}, f: f, arg: b}
	w.spawn(&h.job)

	returned := false
	defer func() {
		if !returned {
			h.abandon(r, &h.job, recover())
		}
	}()
	first := f(t, a)
	returned = true

	if w = r.worker; w.reclaim(&h.job) {
		w.account.Inline()
		return first, f(t, b)
	}
	h.await(r)
	return first, h.result
}

// abandon ends a fork whose first half has panicked with value or, if that is
// nil, called Goexit. j is the second half.
func (o *outcome) abandon(r *runner, j *job, value any) {
	err := r.panicError(value)
	if !r.worker.reclaim(j) {
		alarm := r.rt.alarm(err, false)
		o.wait()
		alarm.stop()
	}
	if _, wrapped := value.(*PanicError); wrapped {
		panic(value)
	}
	if value != nil {
		r.rethrow(err)
	}
}
