package par

import (
	"context"
	"sync/atomic"
)

// ForEach calls body on each item, as [For] does on each index.
func ForEach[T any](ctx context.Context, items []T, body func(T), opts ...Option) error {
	return eachIndex(ctx, "ForEach", len(items), body == nil, opts, func(_ context.Context, i, hi int, interrupt *atomic.Bool) (int, error) {
		for {
			body(items[i])
			if i++; i == hi || interrupt.Load() {
				return i, nil
			}
		}
	})
}

// TryForEach is [ForEach] with a body that can fail. It stops as [TryFor] does.
func TryForEach[T any](ctx context.Context, items []T, body func(context.Context, T) error, opts ...Option) error {
	return tryEachIndex(ctx, "TryForEach", len(items), body == nil, opts, func(ctx context.Context, i int) error {
		return body(ctx, items[i])
	})
}

// Map returns f of each item, in the order of the items. With an error it
// returns no results.
func Map[T, R any](ctx context.Context, items []T, f func(T) R, opts ...Option) ([]R, error) {
	results := make([]R, len(items))
	err := eachIndex(ctx, "Map", len(items), f == nil, opts, func(_ context.Context, i, hi int, interrupt *atomic.Bool) (int, error) {
		for {
			results[i] = f(items[i])
			if i++; i == hi || interrupt.Load() {
				return i, nil
			}
		}
	})
	return unlessFailed(results, err)
}

// TryMap is [Map] with a function that can fail. It stops as [TryFor] does.
func TryMap[T, R any](ctx context.Context, items []T, f func(context.Context, T) (R, error), opts ...Option) ([]R, error) {
	results := make([]R, len(items))
	err := tryEachIndex(ctx, "TryMap", len(items), f == nil, opts, func(ctx context.Context, i int) (err error) {
		results[i], err = f(ctx, items[i])
		return err
	})
	return unlessFailed(results, err)
}

// unlessFailed keeps a partial result from the caller.
func unlessFailed[R any](result R, err error) (R, error) {
	if err != nil {
		var none R
		return none, err
	}
	return result, nil
}
