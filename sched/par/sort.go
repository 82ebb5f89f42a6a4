package par

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"github.com/spindle/spindle/sched"
)

// Sort sorts s in place, in ascending order, with NaNs first as [slices.Sort] has
// them. If ctx is done before it has finished, it returns the cause, and s holds
// the same elements in some order.
func Sort[S ~[]E, E cmp.Ordered](ctx context.Context, s S) error {
	if err := check(ctx, "Sort", len(s), false); err != nil || len(s) < 2 {
		return err
	}
	return runSort(ctx, func(t *sched.Task) {
		// With the NaNs out of the way, < is a total order.
		nans := partition(t, s, nansFirst)
		quicksort(t, s[nans:], natural[E]{})
	})
}

// SortFunc is [Sort] in the order of compare, which is as for [slices.SortFunc] and
// is called from several workers at once. Equal elements may change places, but
// in the same way on any number of workers. After a panic in compare, s holds the
// same elements in some order.
func SortFunc[S ~[]E, E any](ctx context.Context, s S, compare func(a, b E) int) error {
	if err := check(ctx, "SortFunc", len(s), compare == nil); err != nil || len(s) < 2 {
		return err
	}
	return runSort(ctx, func(t *sched.Task) { quicksort(t, s, custom[E](compare)) })
}

// SortStableFunc is [SortFunc], but equal elements keep their order. It allocates
// a second slice as long as s.
func SortStableFunc[S ~[]E, E any](ctx context.Context, s S, compare func(a, b E) int) error {
	if err := check(ctx, "SortStableFunc", len(s), compare == nil); err != nil || len(s) < 2 {
		return err
	}
	return runSort(ctx, func(t *sched.Task) { mergesort(t, s, compare) })
}

// forkAbove is the number of elements that a sort handles without forking or
// looking at its context. It is a guess, at tens of microseconds of work.
const forkAbove = 1 << 10

// runSort runs root as a task, and passes on its panic as a loop does.
func runSort(ctx context.Context, root func(*sched.Task)) error {
	unwound := false
	err := sched.Run(ctx, func(t *sched.Task) error {
		if !stopped(t) {
			unwound = true
			root(t)
			unwound = false
		}
		return nil
	})
	// The type of err alone would not tell: the cause of ctx may be another task's panic.
	if failure, ok := errors.AsType[*sched.PanicError](err); ok && unwound {
		if failure.Value == nil {
			runtime.Goexit()
		}
		panic(failure)
	}
	return err
}

// stopped reports whether a sort should skip the rest of its work. If it is false
// after a step, then no part of that step was skipped.
func stopped(t *sched.Task) bool { return t.Context().Err() != nil }

// eachBlock calls body on the blocks, until the sort is stopped.
func eachBlock(t *sched.Task, cut blocks, body func(t *sched.Task, lo, hi int)) {
	var visit func(t *sched.Task, first, count int)
	visit = func(t *sched.Task, first, count int) {
		switch half := count / 2; {
		case count == 0 || stopped(t):
		case count == 1:
			lo, hi := cut.bounds(first)
			body(t, lo, hi)
		default:
			sched.Join(t,
				func(t *sched.Task) { visit(t, first, half) },
				func(t *sched.Task) { visit(t, first+half, count-half) })
		}
	}
	visit(t, 0, cut.count())
}
