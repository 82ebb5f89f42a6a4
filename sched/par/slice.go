package par

import "context"

// ForEach calls body on each item, as [For] does on each index.
func ForEach[T any](ctx context.Context, items []T, body func(T)) error {
	return automatic.loop(ctx, "ForEach", len(items), body == nil, infallible(func(lo, hi int) {
		for _, item := range items[lo:hi] {
			body(item)
		}
	}))
}

// TryForEach is [ForEach] with a body that can fail. It stops as [TryFor] does.
func TryForEach[T any](ctx context.Context, items []T, body func(context.Context, T) error) error {
	return automatic.loop(ctx, "TryForEach", len(items), body == nil, untilError(func(ctx context.Context, i int) error {
		return body(ctx, items[i])
	}))
}

// Map returns f of each item, in the order of the items. With an error it
// returns no results.
func Map[T, R any](ctx context.Context, items []T, f func(T) R) ([]R, error) {
	results := make([]R, len(items))
	err := automatic.loop(ctx, "Map", len(items), f == nil, infallible(func(lo, hi int) {
		for i := lo; i < hi; i++ {
			results[i] = f(items[i])
		}
	}))
	return unlessFailed(results, err)
}

// TryMap is [Map] with a function that can fail. It stops as [TryFor] does.
func TryMap[T, R any](ctx context.Context, items []T, f func(context.Context, T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	err := automatic.loop(ctx, "TryMap", len(items), f == nil, untilError(func(ctx context.Context, i int) (err error) {
		results[i], err = f(ctx, items[i])
		return err
	}))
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
