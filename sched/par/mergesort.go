package par

import (
	"slices"
	"sort"

	"github.com/spindle/spindle/sched"
)

// maxFirstRun bounds the runs that are sorted in place before the merging begins.
const maxFirstRun = 20

// mergesort sorts s stably, in passes that merge pairs of runs from one slice into
// another. A pass only reads its source, so however the sort ends, the source of
// the current pass holds every element.
func mergesort[E any](t *sched.Task, s []E, compare func(a, b E) int) {
	run := len(s)
	for run > maxFirstRun {
		run = (run-1)/4 + 1 // two passes at a time, so that the last one fills s
	}
	eachRun(t, len(s), run, func(_ *sched.Task, lo, hi int) { slices.SortStableFunc(s[lo:hi], compare) })
	if run == len(s) {
		return
	}

	from, to := s, make([]E, len(s))
	defer func() {
		if &from[0] != &s[0] {
			copy(s, from)
		}
	}()
	for ; run < len(s); run *= 2 {
		eachRun(t, len(s), 2*run, func(t *sched.Task, lo, hi int) {
			middle := min(lo+run, hi)
			merge(t, to[lo:hi], from[lo:middle], from[middle:hi], compare)
		})
		if stopped(t) {
			return
		}
		from, to = to, from
	}
}

// eachRun is eachBlock for blocks that may be too short to fork for.
func eachRun(t *sched.Task, n, length int, body func(t *sched.Task, lo, hi int)) {
	eachBlock(t, blocks{n, length * max(1, forkAbove/length)}, func(t *sched.Task, lo, hi int) {
		for ; lo < hi; lo += length {
			body(t, lo, min(lo+length, hi))
		}
	})
}

// merge fills out from the sorted a and b. Of equal elements, a's come first.
func merge[E any](t *sched.Task, out, a, b []E, compare func(a, b E) int) {
	switch {
	case len(out) <= 4*forkAbove:
		mergeSerially(out, a, b, compare)
	case !stopped(t):
		i, j := halve(a, b, compare)
		sched.Join(t,
			func(t *sched.Task) { merge(t, out[:i+j], a[:i], b[:j], compare) },
			func(t *sched.Task) { merge(t, out[i+j:], a[i:], b[j:], compare) })
	}
}

// halve returns how many elements of a and of b make the first half of their merge.
// They make half even if compare is inconsistent.
func halve[E any](a, b []E, compare func(a, b E) int) (i, j int) {
	half := (len(a) + len(b)) / 2
	least, most := max(0, half-len(b)), min(half, len(a))
	i = least + sort.Search(most-least, func(extra int) bool {
		return compare(b[half-least-extra-1], a[least+extra]) < 0
	})
	return i, half - i
}

func mergeSerially[E any](out, a, b []E, compare func(a, b E) int) {
	i, j := 0, 0
	if len(a) > 0 && len(b) > 0 && compare(b[0], a[len(a)-1]) < 0 { // else they are in order
		for i < len(a) && j < len(b) {
			if compare(b[j], a[i]) < 0 {
				out[i+j] = b[j]
				j++
			} else {
				out[i+j] = a[i]
				i++
			}
		}
	}
	copy(out[i+j:], a[i:])
	copy(out[len(a)+j:], b[j:])
}
