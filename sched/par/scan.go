package par

import "context"

// Scan returns the running totals of the items: result i combines the items from
// 0 to i, inclusive. With an error it returns no results.
//
// As with [Reduce], combine must be associative, its operands keep their order, and
// the results have the same bits on any number of workers. It is called about
// twice for each item, and must not change its operands.
func Scan[T any](ctx context.Context, items []T, combine func(a, b T) T, opts ...Option) ([]T, error) {
	if err := check(ctx, "Scan", len(items), combine == nil, opts...); err != nil {
		return nil, err
	}
	totals := make([]T, len(items))
	cut := blocks{len(items), roughRoot(len(items))} // which keeps the serial step short

	// Scan each block by itself.
	err := For(ctx, cut.count(), func(block int) {
		lo, hi := cut.bounds(block)
		total := items[lo]
		totals[lo] = total
		for i := lo + 1; i < hi; i++ {
			total = combine(total, items[i])
			totals[i] = total
		}
	}, opts...)
	later := cut.count() - 1
	if err != nil || later <= 0 {
		return unlessFailed(totals, err)
	}

	// Complete the last total of each later block, in order: the loop has one piece.
	err = TryFor(ctx, later, func(_ context.Context, previous int) error {
		lo, hi := cut.bounds(previous + 1)
		totals[hi-1] = combine(totals[lo-1], totals[hi-1])
		return nil
	}, Grain(later))
	if err != nil {
		return nil, err
	}

	// Complete the others.
	err = For(ctx, later, func(previous int) {
		lo, hi := cut.bounds(previous + 1)
		carry := totals[lo-1]
		for i := lo; i < hi-1; i++ {
			totals[i] = combine(carry, totals[i])
		}
	}, opts...)
	return unlessFailed(totals, err)
}
