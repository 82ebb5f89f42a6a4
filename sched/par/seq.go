package par

import (
	"context"
	"fmt"
	"iter"
)

// ForEachSeq calls body on each item of a sequence, which may be endless. It
// returns nil if the sequence ended and every item was processed.
//
// The sequence runs on a goroutine of its own, so it may block. It is read ahead by
// 8 items for each worker, unless [Limit] or [Grain] says otherwise. Cheap
// items travel in batches, but no item waits for a batch to fill.
//
// A sequence can only be stopped when it yields, and ForEachSeq waits for that. So one
// that may block for ever should watch ctx, which the caller cancels when it fails
// or leaves. A sequence that stops for any other context is taken to be complete.
func ForEachSeq[T any](ctx context.Context, items iter.Seq[T], body func(T), opts ...Option) error {
	return forEachSeq(ctx, "ForEachSeq", items, body == nil, opts, func(_ context.Context, item T) (none struct{}, _ error) {
		body(item)
		return none, nil
	})
}

// TryForEachSeq is [ForEachSeq] with a body that can fail. It stops as [TryFor] does.
func TryForEachSeq[T any](ctx context.Context, items iter.Seq[T], body func(context.Context, T) error, opts ...Option) error {
	return forEachSeq(ctx, "TryForEachSeq", items, body == nil, opts, func(ctx context.Context, item T) (struct{}, error) {
		return struct{}{}, body(ctx, item)
	})
}

// MapSeq returns the sequence of f of each item, in the order of the items.
// Ranging over it starts the work, and reads the items as [ForEachSeq] does. A result
// that has not been consumed counts as read ahead.
//
// If the work stops early, the last pair holds the error, and results that were
// still under way are dropped. Leaving the range statement stops the work, and waits
// for the running calls of f and for the items' sequence to return.
func MapSeq[T, R any](ctx context.Context, items iter.Seq[T], f func(T) R, opts ...Option) iter.Seq2[R, error] {
	return mapSeq(ctx, "MapSeq", items, inOrder, opts, neverFailing(f))
}

// MapSeqUnordered is [MapSeq] with the results in the order in which they are
// ready, so that a slow item does not hold up the rest.
func MapSeqUnordered[T, R any](ctx context.Context, items iter.Seq[T], f func(T) R, opts ...Option) iter.Seq2[R, error] {
	return mapSeq(ctx, "MapSeqUnordered", items, whenReady, opts, neverFailing(f))
}

// TryMapSeq is [MapSeq] with a function that can fail. It stops as [TryFor] does.
func TryMapSeq[T, R any](ctx context.Context, items iter.Seq[T], f func(context.Context, T) (R, error), opts ...Option) iter.Seq2[R, error] {
	return mapSeq(ctx, "TryMapSeq", items, inOrder, opts, f)
}

// TryMapSeqUnordered is [MapSeqUnordered] with a function that can fail. It stops
// as [TryFor] does.
func TryMapSeqUnordered[T, R any](ctx context.Context, items iter.Seq[T], f func(context.Context, T) (R, error), opts ...Option) iter.Seq2[R, error] {
	return mapSeq(ctx, "TryMapSeqUnordered", items, whenReady, opts, f)
}

func forEachSeq[T any](ctx context.Context, call string, items iter.Seq[T], nilFunction bool, opts []Option, f transform[T, struct{}]) error {
	s, err := checkSeq(ctx, call, items, nilFunction, opts)
	if err != nil {
		return err
	}
	return flow(ctx, items, f, discarded, s, nil)
}

func mapSeq[T, R any](ctx context.Context, call string, items iter.Seq[T], how delivery, opts []Option, f transform[T, R]) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		wanted := true
		s, err := checkSeq(ctx, call, items, f == nil, opts)
		if err == nil {
			err = flow(ctx, items, f, how, s, func(result R) bool {
				wanted = yield(result, nil)
				return wanted
			})
		}
		if err != nil && wanted {
			var none R
			yield(none, err)
		}
	}
}

func checkSeq[T any](ctx context.Context, call string, items iter.Seq[T], nilFunction bool, opts []Option) (settings, error) {
	if items == nil {
		return settings{}, fmt.Errorf("par: %s with a nil sequence", call)
	}
	if err := check(ctx, call, 0, nilFunction); err != nil {
		return settings{}, err
	}
	return settingsOf(call, opts)
}

func neverFailing[T, R any](f func(T) R) transform[T, R] {
	if f == nil {
		return nil
	}
	return func(_ context.Context, item T) (R, error) { return f(item), nil }
}
