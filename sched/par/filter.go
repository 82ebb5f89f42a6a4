package par

import (
	"context"
	"sync/atomic"
)

// filterBlock is how many items Filter copies from at a time.
const filterBlock = 1 << 12

// Filter returns a new slice of the items for which keep is true, in their order.
// It calls keep once for each item. With an error it returns no items.
func Filter[S ~[]E, E any](ctx context.Context, items S, keep func(E) bool, opts ...Option) (S, error) {
	cut := blocks{len(items), filterBlock}
	kept := make([]bool, len(items))
	counts := make([]atomic.Int32, cut.count()) // shared by the pieces that overlap a block

	// This loop is over items, not blocks, for there may be a few expensive ones.
	err := eachIndex(ctx, "Filter", len(items), keep == nil, opts, func(_ context.Context, lo, hi int, interrupt *atomic.Bool) (int, error) {
		for stop := false; lo < hi && !stop; {
			block, count := lo/filterBlock, 0
			_, end := cut.bounds(block)
			for end = min(end, hi); lo < end && !stop; lo++ {
				kept[lo] = keep(items[lo])
				count += oneIf(kept[lo])
				stop = interrupt.Load()
			}
			counts[block].Add(int32(count))
		}
		return lo, nil
	})
	if err != nil {
		return nil, err
	}

	starts := make([]int, len(counts)+1)
	for block := range counts {
		starts[block+1] = starts[block] + int(counts[block].Load())
	}
	result := make(S, starts[len(counts)])
	err = For(ctx, len(counts), func(block int) {
		from, _ := cut.bounds(block)
		// Writing every item, and moving on after a kept one, leaves no branch to mispredict.
		for to, end := starts[block], starts[block+1]; to < end; from++ {
			result[to] = items[from]
			to += oneIf(kept[from])
		}
	})
	return unlessFailed(result, err)
}

// oneIf compiles to no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
