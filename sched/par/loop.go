package par

import (
	"context"
	"fmt"

	"github.com/spindle/spindle/internal/hook"
)

// For calls body(i) for each i from 0 up to n. It returns nil if every index ran.
// Once ctx is done it starts no more pieces, and returns the cause.
func For(ctx context.Context, n int, body func(i int)) error { return automatic.For(ctx, n, body) }

// Range cuts the indices from 0 up to n into pieces, none of them empty, and
// calls body on each. It suits bodies so small that a call for each index would
// show, and those that set something up for each piece.
func Range(ctx context.Context, n int, body func(lo, hi int)) error {
	return automatic.Range(ctx, n, body)
}

// TryFor is [For] with a body that can fail. The first error cancels the context
// that the bodies get, no further index starts, and TryFor returns that error.
func TryFor(ctx context.Context, n int, body func(ctx context.Context, i int) error) error {
	return automatic.TryFor(ctx, n, body)
}

// TryRange is [Range] with a body that can fail. The first error cancels the context
// that the bodies get, no further piece starts, and TryRange returns that error.
func TryRange(ctx context.Context, n int, body func(ctx context.Context, lo, hi int) error) error {
	return automatic.TryRange(ctx, n, body)
}

// A Grain is a fixed length for the pieces of one loop, as in
// par.Grain(64).For(ctx, n, body). Each piece starts at a multiple of the grain, and
// only the last is shorter. Loops inside the body are not affected.
//
// With a Grain of 0 the loop sizes its pieces by timing them, as the functions
// of the same names do.
type Grain int

const automatic Grain = 0

// For is [For] in pieces of g indices.
func (g Grain) For(ctx context.Context, n int, body func(i int)) error {
	return g.loop(ctx, "For", n, body == nil, func(_ context.Context, lo, hi int) error {
		for i := lo; i < hi; i++ {
			body(i)
		}
		return nil
	})
}

// Range is [Range] in pieces of g indices.
func (g Grain) Range(ctx context.Context, n int, body func(lo, hi int)) error {
	return g.loop(ctx, "Range", n, body == nil, infallible(body))
}

// TryFor is [TryFor] in pieces of g indices.
func (g Grain) TryFor(ctx context.Context, n int, body func(ctx context.Context, i int) error) error {
	return g.loop(ctx, "TryFor", n, body == nil, untilError(body))
}

// TryRange is [TryRange] in pieces of g indices.
func (g Grain) TryRange(ctx context.Context, n int, body func(ctx context.Context, lo, hi int) error) error {
	return g.loop(ctx, "TryRange", n, body == nil, body)
}

// loop checks the arguments of the named call, and runs it.
func (g Grain) loop(ctx context.Context, call string, n int, nilFunction bool, body hook.Body) error {
	if err := check(ctx, call, n, nilFunction); err != nil {
		return err
	}
	switch {
	case g < 0:
		return fmt.Errorf("par: %s with a negative grain, %d; use 0 to let the loop choose", call, g)
	case n == 0:
		return nil
	}
	return hook.Loop(ctx, n, int(g), body)
}

func infallible(body func(lo, hi int)) hook.Body {
	return func(_ context.Context, lo, hi int) error {
		body(lo, hi)
		return nil
	}
}

// untilError leaves a piece as soon as an index has failed, here or elsewhere.
func untilError(body func(ctx context.Context, i int) error) hook.Body {
	return func(ctx context.Context, lo, hi int) error {
		for i := lo; i < hi; i++ {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := body(ctx, i); err != nil {
				return err
			}
		}
		return nil
	}
}
