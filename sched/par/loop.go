package par

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/internal/engine"
)

// For calls body(i) for each i from 0 up to n. It returns nil if every index ran.
// Once ctx is done it starts no more pieces, and returns the cause.
func For(ctx context.Context, n int, body func(i int), opts ...Option) error {
	return eachIndex(ctx, "For", n, body == nil, opts, func(_ context.Context, i, hi int, interrupt *atomic.Bool) (int, error) {
		for {
			body(i)
			if i++; i == hi || interrupt.Load() {
				return i, nil
			}
		}
	})
}

// Range cuts the indices from 0 up to n into pieces, none of them empty, and
// calls body on each. It suits bodies so small that a call for each index would
// show, and those that set something up for each piece.
func Range(ctx context.Context, n int, body func(lo, hi int), opts ...Option) error {
	return run(ctx, "Range", body == nil, opts, engine.Loop{N: n, Body: func(_ context.Context, lo, hi int, _ *atomic.Bool) (int, error) {
		body(lo, hi)
		return hi, nil
	}})
}

// TryFor is [For] with a body that can fail. The first error cancels the context
// that the bodies get, no further index starts, and TryFor returns that error.
func TryFor(ctx context.Context, n int, body func(ctx context.Context, i int) error, opts ...Option) error {
	return tryEachIndex(ctx, "TryFor", n, body == nil, opts, body)
}

// TryRange is [Range] with a body that can fail. The first error cancels the context
// that the bodies get, no further piece starts, and TryRange returns that error.
func TryRange(ctx context.Context, n int, body func(ctx context.Context, lo, hi int) error, opts ...Option) error {
	return run(ctx, "TryRange", body == nil, opts, engine.Loop{N: n, Fallible: true, Body: func(ctx context.Context, lo, hi int, _ *atomic.Bool) (int, error) {
		return hi, body(ctx, lo, hi)
	}})
}

// Workers returns the number of workers that a call with ctx would use.
func Workers(ctx context.Context) int { return engine.Workers(ctx) }

// run checks the arguments of the named call, and runs it.
func run(ctx context.Context, call string, nilFunction bool, opts []Option, loop engine.Loop) error {
	if err := check(ctx, call, loop.N, nilFunction); err != nil {
		return err
	}
	s, err := settingsOf(call, opts)
	if err != nil || loop.N == 0 {
		return err
	}
	loop.Grain, loop.Limit = s.grain, s.limit
	return loop.Run(ctx)
}

// eachIndex runs a body that looks at interrupt after each index.
func eachIndex(ctx context.Context, call string, n int, nilFunction bool, opts []Option, body engine.Body) error {
	return run(ctx, call, nilFunction, opts, engine.Loop{N: n, Body: body, Interruptible: true})
}

// tryEachIndex leaves a piece as soon as an index has failed, here or elsewhere.
func tryEachIndex(ctx context.Context, call string, n int, nilFunction bool, opts []Option, body func(context.Context, int) error) error {
	piece := func(ctx context.Context, i, hi int, interrupt *atomic.Bool) (int, error) {
		for {
			if ctx.Err() != nil {
				return i, context.Cause(ctx)
			}
			err := body(ctx, i)
			if i++; err != nil || i == hi || interrupt.Load() {
				return i, err
			}
		}
	}
	return run(ctx, call, nilFunction, opts, engine.Loop{N: n, Body: piece, Interruptible: true, Fallible: true})
}
