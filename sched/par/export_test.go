package par

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
)

// CountSort sorts as Sort does, and returns how many comparisons its partitions
// made and the length of the longest part that it left to package slices.
func CountSort(ctx context.Context, s []int) (comparisons int64, longestFinish int, err error) {
	var by counting
	err = runSort(ctx, func(t *sched.Task) { quicksort[int](t, s, &by) })
	return by.comparisons.Load(), int(by.longestFinish.Load()), err
}

type counting struct {
	natural[int]
	comparisons, longestFinish atomic.Int64
}

func (c *counting) below(s []int, pivot int) int {
	c.comparisons.Add(int64(len(s)))
	return c.natural.below(s, pivot)
}

func (c *counting) upTo(s []int, pivot int) int {
	c.comparisons.Add(int64(len(s)))
	return c.natural.upTo(s, pivot)
}

func (c *counting) finish(s []int) {
	for longest := c.longestFinish.Load(); longest < int64(len(s)); longest = c.longestFinish.Load() {
		c.longestFinish.CompareAndSwap(longest, int64(len(s)))
	}
	c.natural.finish(s)
}
