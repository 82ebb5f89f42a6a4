package sched

import (
	"context"
	"sync"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/inline"
)

// Fork returns f(a) and f(b), which may run in parallel. While the other workers
// have enough to do, it is two plain calls and allocates nothing, so recursion
// needs no cut-off.
//
// The halves may run one after the other, so they must not wait for each other. Both run even if
// the Run has been cancelled, and if they then stop early, it is for the caller to check its
// context before it trusts the results. A task that a half applies belongs to the Run, and Fork
// does not wait for it. If a half panics or calls [runtime.Goexit], so does Fork, once the other
// has ended, or at once if that has not started.
func Fork[A, R any](t *Task, f func(*Task, A) R, a, b A) (R, R) {
	return inline.Pair(func() (R, R) {
		if f != nil && t.inlines() {
			return f(t, a), f(t, b)
		}
		return forkSlowly(t, f, a, b)
	})
}

// forkSlowly also serves a handle that was captured or derived, or whose task has left its worker.
func forkSlowly[A, R any](t *Task, f func(*Task, A) R, a, b A) (R, R) {
	if f == nil {
		panic(errNilFunction("Fork"))
	}
	switch plan, r, own := t.check().PlanFork(); plan {
	case engine.Inline:
		return f(taskOf(own), a), f(taskOf(own), b)
	case engine.Queued:
		h := &halves[A, R]{f: f, args: [2]A{a, b}}
		r.Fork(own, &h.Half, h)
		return h.results[0], h.results[1]
	default:
		return forkInNewTask(t, r, f, a, b)
	}
}

// forkInNewTask is a function of its own so that its variables escape only here.
//
//go:noinline
func forkInNewTask[A, R any](t *Task, caller *engine.Runner, f func(*Task, A) R, a, b A) (first, second R) {
	t.handle.InNewTask(caller, func(t *engine.Task) { first, second = Fork(taskOf(t), f, a, b) })
	return first, second
}

type halves[A, R any] struct {
	engine.Half
	f       func(*Task, A) R
	args    [2]A
	results [2]R
}

// Call is part of [engine.Halves].
func (h *halves[A, R]) Call(t *engine.Task, half int) {
	h.results[half] = h.f(goruntime.Whole[Task](t), h.args[half])
}

// inlines is the fast path of Fork: it reports whether a fork may be plain calls, and counts it if so.
func (t *Task) inlines() bool {
	return inline.Value(func() bool {
		if t != nil {
			if h := &t.handle; h.Owner.LikelyCaller() {
				if hold, w := h.Hold, h.Worker; hold.Inlined.Load() < hold.InlineUntil && w.Deque.Len() >= engine.Surplus && w.Idle.AllBusy() {
					hold.Inlined.Add(1)
					return true
				}
			}
		}
		return false
	})
}

// ForkRange is [Fork] for any number of parts. It combines f(arg, i) for each i from 0 up to n, in
// that order, and returns the zero value if there is none. combine must be associative, since the
// brackets depend on where the work was split.
func ForkRange[A, R any](t *Task, n int, f func(t *Task, arg A, i int) R, arg A, combine func(a, b R) R) R {
	if f == nil || combine == nil {
		panic(errNilFunction("ForkRange"))
	}
	return forkRange(t, forkedRange[A, R]{f, combine, arg, 0, n})
}

type forkedRange[A, R any] struct {
	f       func(*Task, A, int) R
	combine func(a, b R) R
	arg     A
	lo, hi  int
}

func forkRange[A, R any](t *Task, s forkedRange[A, R]) (total R) {
	for i := s.lo; i < s.hi; i++ {
		var next R
		first := i == s.lo
		if s.hi-i == 1 || t.inlines() {
			next = s.f(t, s.arg, i)
		} else {
			next, i = s.split(t, i), s.hi
		}
		if first {
			total = next
		} else {
			total = s.combine(total, next)
		}
	}
	return total
}

func (s forkedRange[A, R]) split(t *Task, from int) R {
	low, high := s, s
	low.lo, low.hi, high.lo = from, from+(s.hi-from)/2, from+(s.hi-from)/2
	return s.combine(forkSlowly(t, forkRange[A, R], low, high))
}

// ForkEach is [Fork] over a slice: it calls f on each item, and returns when all calls have.
func ForkEach[A any](t *Task, items []A, f func(*Task, A)) {
	if f == nil {
		panic(errNilFunction("ForkEach"))
	}
	for ; len(items) == 1 || len(items) > 1 && t.inlines(); items = items[1:] {
		f(t, items[0])
	}
	if middle := len(items) / 2; middle > 0 {
		forkSlowly(t, func(t *Task, items []A) (_ struct{}) { ForkEach(t, items, f); return }, items[:middle], items[middle:])
	}
}

// Join calls a and b, perhaps in parallel, and returns when both have. It behaves
// as [Fork] does.
func Join(t *Task, a, b func(*Task)) {
	switch {
	case a == nil || b == nil:
		panic(errNilFunction("Join"))
	case t.inlines():
		a(t)
		b(t)
	default:
		forkSlowly(t, func(t *Task, f func(*Task)) (_ struct{}) { f(t); return }, a, b)
	}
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
	forkSlowly(&Task{engine.Task{Label: t.handle.Label, Ctx: ctx}}, func(t *Task, f func(*Task) error) (returned bool) {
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
