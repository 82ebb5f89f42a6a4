package par

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
)

// quicksort sorts s. Each of its choices follows from the elements alone, never from
// the schedule.
func quicksort[E any](t *sched.Task, s []E, by order[E]) {
	descending := func(s []E) bool {
		return slices.IsSortedFunc(s, func(a, b E) int { return by.compare(b, a) })
	}
	switch {
	case len(s) <= forkAbove:
	case throughout(t, s, by.ascending):
		return
	case throughout(t, s, descending):
		slices.Reverse(s)
		return
	}
	q := quicksorter[E]{by: by, finishAt: by.finishAt(), shareAbove: max(2*minStripe, len(s)/sharedParts)}
	q.sort(t, part[E]{s, 2 * bits.Len(uint(len(s)))})
}

// throughout reports whether every two neighbours of s are in order.
func throughout[E any](t *sched.Task, s []E, inOrder func([]E) bool) bool {
	var broken atomic.Bool
	eachBlock(t, blocks{len(s) - 1, max(minStripe, len(s)/maxStripes)}, func(_ *sched.Task, lo, hi int) {
		if !broken.Load() && !inOrder(s[lo:hi+1]) {
			broken.Store(true)
		}
	})
	return !broken.Load() && !stopped(t)
}

// sharedParts is about how many parts there are when the workers stop sharing each
// partition, which costs extra swaps, and take a part each. It is a guess.
const sharedParts = 16

type quicksorter[E any] struct {
	by         order[E]
	finishAt   int
	shareAbove int // a longer part is partitioned in parallel
}

type part[E any] struct {
	s []E
	// depth is how many more partitions the part may take. It runs out only on input
	// that defeats the choice of pivots, which would otherwise take quadratic time.
	depth int
}

func (q *quicksorter[E]) sort(t *sched.Task, p part[E]) (none struct{}) {
	large := len(p.s) > forkAbove
	if large && stopped(t) {
		return none
	}
	if len(p.s) <= q.finishAt || p.depth == 0 {
		q.by.finish(p.s)
		return none
	}
	low, high := q.divide(t, p.s)
	if large {
		sched.Fork(t, q.sort, part[E]{low, p.depth - 1}, part[E]{high, p.depth - 1})
	} else {
		q.sort(t, part[E]{low, p.depth - 1})
		q.sort(t, part[E]{high, p.depth - 1})
	}
	return none
}

// divide partitions s, and returns the two ends that remain to be sorted.
func (q *quicksorter[E]) divide(t *sched.Task, s []E) (low, high []E) {
	pivot := q.pivot(s)
	boundary := q.split(t, s, pivot, false)
	low, high = s[:boundary], s[boundary:]
	// Few elements below the pivot hint at many equal to it. Those are in place
	// once they have been moved to the front of the rest.
	if boundary <= len(s)/16 {
		high = high[q.split(t, high, pivot, true):]
	}
	return low, high
}

func (q *quicksorter[E]) split(t *sched.Task, s []E, pivot E, orEqual bool) int {
	switch {
	case len(s) > q.shareAbove:
		return q.splitShared(t, s, pivot, orEqual)
	case orEqual:
		return q.by.upTo(s, pivot)
	}
	return q.by.below(s, pivot)
}

// splitShared is a function of its own so that a large pivot escapes only here.
func (q *quicksorter[E]) splitShared(t *sched.Task, s []E, pivot E, orEqual bool) int {
	split := q.by.below
	if orEqual {
		split = q.by.upTo
	}
	return partition(t, s, func(stripe []E) int { return split(stripe, pivot) })
}

// pivot estimates the median of s, from 3 elements of a short s and up to 81 of a long one.
func (q *quicksorter[E]) pivot(s []E) E {
	rounds := min(1+bits.Len(uint(len(s)/64)+1)/3, 4)
	return q.medianOfThirds(s, rounds)
}

func (q *quicksorter[E]) medianOfThirds(s []E, rounds int) E {
	third := len(s) / 3
	var a, b, c E
	if rounds == 1 {
		a, b, c = s[third/2], s[len(s)/2], s[len(s)-1-third/3] // uneven steps, for periodic input
	} else {
		a = q.medianOfThirds(s[:third], rounds-1)
		b = q.medianOfThirds(s[third:2*third], rounds-1)
		c = q.medianOfThirds(s[2*third:], rounds-1)
	}
	return q.by.median(a, b, c)
}
