package par

import (
	"context"
	"math/bits"
	"sync/atomic"
)

// Reduce combines initial and the items, in that order, into one value. It uses
// initial once, and returns it if there are no items.
//
// combine must be associative, but need not be commutative: its left operand always
// stands for earlier items than its right. Where the brackets go depends on
// len(items) alone, so a sum of floats has the same bits on any number of workers.
func Reduce[T any](ctx context.Context, items []T, initial T, combine func(a, b T) T, opts ...Option) (T, error) {
	if err := check(ctx, "Reduce", len(items), combine == nil, opts...); err != nil {
		var none T
		return none, err
	}
	return reduce(ctx, len(items), initial, combine, opts, func(lo, hi int) T {
		total := items[lo]
		for _, item := range items[lo+1 : hi] {
			total = combine(total, item)
		}
		return total
	})
}

// MapReduce is [Reduce] over f(i) for each i from 0 up to n, without the slice.
// Each value is passed to combine once, so combine may change and return an operand.
func MapReduce[T any](ctx context.Context, n int, initial T, f func(i int) T, combine func(a, b T) T, opts ...Option) (T, error) {
	if err := check(ctx, "MapReduce", n, f == nil || combine == nil, opts...); err != nil {
		var none T
		return none, err
	}
	return reduce(ctx, n, initial, combine, opts, func(lo, hi int) T {
		total := f(lo)
		for i := lo + 1; i < hi; i++ {
			total = combine(total, f(i))
		}
		return total
	})
}

// minLeaves is how many leaves a reduction has before any gets a second element,
// so that a few expensive elements still spread over the workers. A change to it
// changes the bits of users' results.
const minLeaves = 512

func reduce[T any](ctx context.Context, n int, initial T, combine func(a, b T) T, opts []Option, fold func(lo, hi int) T) (T, error) {
	if n == 0 {
		return initial, nil
	}
	leaves := blocks{n, max(1, min(n/minLeaves, roughRoot(n)))}
	tree := reduction[T]{
		leaf:    func(i int) T { return fold(leaves.bounds(i)) },
		combine: combine,
		initial: initial,
		values:  make([]T, leaves.count()),
		halfway: make([]atomic.Bool, leaves.count()),
	}
	if err := Range(ctx, leaves.count(), tree.cover, opts...); err != nil {
		var none T
		return none, err
	}
	return tree.values[0], nil
}

// A reduction is a binary tree over leaves. Each node is a span of leaves whose
// width is a power of two and divides its start; the end of the leaves cuts it short.
//
// Nobody waits in it. Of two siblings, whoever finishes second computes their
// parent, so the schedule decides who combines but never what.
type reduction[T any] struct {
	leaf    func(i int) T
	combine func(a, b T) T
	initial T

	// values holds each finished node at its start. A node is stored before the swap
	// of halfway, and read by whoever makes the second swap.
	values  []T
	halfway []atomic.Bool // for each parent, at the start of its right child
}

// cover computes the leaves from lo up to hi, as the fewest whole nodes.
func (r *reduction[T]) cover(lo, hi int) {
	for lo < hi {
		width := 1 << min(bits.TrailingZeros(uint(lo)), bits.Len(uint(hi-lo))-1)
		r.climb(lo, width, r.node(lo, width))
		lo += width
	}
}

func (r *reduction[T]) node(start, width int) T {
	if width == 1 {
		return r.leaf(start)
	}
	width /= 2
	return r.combine(r.node(start, width), r.node(start+width, width))
}

// climb takes a finished node towards the root, until it meets an unfinished sibling.
func (r *reduction[T]) climb(start, width int, value T) {
	var none T
	for ; width < len(r.values); width *= 2 {
		left, right := start&^width, start|width
		if right >= len(r.values) {
			continue
		}
		r.values[start] = value
		if !r.halfway[right].Swap(true) {
			return
		}
		start, value = left, r.combine(r.values[left], r.values[right])
		r.values[right] = none // it may be large
	}
	r.values[0] = r.combine(r.initial, value)
}
