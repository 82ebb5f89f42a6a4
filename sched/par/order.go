package par

import (
	"cmp"
	"slices"
)

// An order holds the inner loops of a quicksort, so that those of [Sort] can use
// < where those of [SortFunc] make a call. They only ever swap elements, so a panic
// in a comparison loses none.
type order[E any] interface {
	compare(a, b E) int
	median(a, b, c E) E
	ascending(s []E) bool
	// below moves the elements that are less than pivot to the front, and counts them.
	below(s []E, pivot E) int
	// upTo does the same for those that are not greater.
	upTo(s []E, pivot E) int
	// finish sorts serially, and has no quadratic case.
	finish(s []E)
	// finishAt is the length at which finish beats another partition.
	finishAt() int
}

// natural is the order of <, on elements that are not NaN.
//
// Its partitions swap every element, and let the comparison decide only whether
// the boundary moves. On random input that is several times as fast as a branch,
// which is mispredicted half the time.
type natural[E cmp.Ordered] struct{}

func (natural[E]) compare(a, b E) int   { return cmp.Compare(a, b) }
func (natural[E]) median(a, b, c E) E   { return max(min(a, b), min(max(a, b), c)) }
func (natural[E]) ascending(s []E) bool { return slices.IsSorted(s) }
func (natural[E]) finish(s []E)         { slices.Sort(s) }
func (natural[E]) finishAt() int        { return 12 }

func (natural[E]) below(s []E, pivot E) (front int) {
	for i, e := range s {
		s[i], s[front] = s[front], e
		front += oneIf(e < pivot)
	}
	return front
}

func (natural[E]) upTo(s []E, pivot E) (front int) {
	for i, e := range s {
		s[i], s[front] = s[front], e
		front += oneIf(e <= pivot)
	}
	return front
}

// nansFirst moves the NaNs to the front, and counts them.
func nansFirst[E cmp.Ordered](s []E) (front int) {
	for i, e := range s {
		if e != e { //nolint:gocritic,staticcheck // true of NaNs alone, and E need not be a float
			s[i], s[front] = s[front], e
			front++
		}
	}
	return front
}

// custom is the order of a user's function. That has branches of its own, and the
// elements may be large, so its partitions move only what is misplaced.
type custom[E any] func(a, b E) int

func (c custom[E]) compare(a, b E) int       { return c(a, b) }
func (c custom[E]) ascending(s []E) bool     { return slices.IsSortedFunc(s, c) }
func (c custom[E]) finish(s []E)             { slices.SortFunc(s, c) }
func (c custom[E]) finishAt() int            { return forkAbove }
func (c custom[E]) below(s []E, pivot E) int { return c.split(s, pivot, 0) }
func (c custom[E]) upTo(s []E, pivot E) int  { return c.split(s, pivot, 1) }

func (c custom[E]) median(x, y, z E) E {
	if c(y, x) < 0 {
		x, y = y, x
	}
	switch {
	case c(y, z) <= 0:
		return y
	case c(x, z) < 0:
		return z
	}
	return x
}

// split moves the elements whose comparison with pivot is less than limit to the front.
func (c custom[E]) split(s []E, pivot E, limit int) (front int) {
	for back := len(s) - 1; front <= back; front++ {
		if c(s[front], pivot) < limit {
			continue
		}
		for back > front && c(s[back], pivot) >= limit {
			back--
		}
		if back == front {
			break
		}
		s[front], s[back] = s[back], s[front]
		back--
	}
	return front
}
