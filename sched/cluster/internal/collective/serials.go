package collective

import (
	"slices"
	"sort"
)

// serials is a set of numbers, as ranges in rising order that do not touch. Groups close
// in about the order in which they were made, so only those still open make it longer.
type serials []serialRange

type serialRange struct{ first, last uint64 }

// after returns the index of the first range that begins above n.
func (s serials) after(n uint64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].first > n })
}

func (s serials) has(n uint64) bool {
	i := s.after(n)
	return i > 0 && n <= s[i-1].last
}

// add takes a number that the set lacks.
func (s serials) add(n uint64) serials {
	i, joined := s.after(n), serialRange{n, n}
	from, to := i, i
	if i > 0 && s[i-1].last == n-1 {
		from, joined.first = i-1, s[i-1].first
	}
	if i < len(s) && s[i].first == n+1 {
		to, joined.last = i+1, s[i].last
	}
	return slices.Replace(s, from, to, joined)
}
