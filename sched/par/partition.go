package par

import "github.com/spindle/spindle/sched"

const (
	// A parallel partition has at most maxStripes stripes, of at least minStripe elements.
	maxStripes = 64
	minStripe  = 1 << 14
)

// partition does in parallel what split does: it moves some elements to the front,
// and counts them. It splits stripes of s, and then swaps the elements that lie on
// the wrong side of the overall boundary. The count means nothing if the sort is stopped.
func partition[E any](t *sched.Task, s []E, split func([]E) int) (boundary int) {
	stripes := blocks{len(s), max(minStripe, len(s)/maxStripes+1)}
	if stripes.count() < 2 {
		return split(s)
	}
	fronts := make([]int, stripes.count())
	eachBlock(t, stripes, func(_ *sched.Task, lo, hi int) { fronts[lo/stripes.length] = split(s[lo:hi]) })
	for _, front := range fronts {
		boundary += front
	}

	// These hold equally many elements.
	var tooEarly, tooLate [][]E
	for stripe, front := range fronts {
		lo, hi := stripes.bounds(stripe)
		switch middle := lo + front; {
		case middle < min(hi, boundary):
			tooEarly = append(tooEarly, s[middle:min(hi, boundary)])
		case middle > max(lo, boundary):
			tooLate = append(tooLate, s[max(lo, boundary):middle])
		}
	}
	pairs := pairUp(tooEarly, tooLate)
	eachBlock(t, blocks{len(pairs), 1}, func(_ *sched.Task, pair, _ int) {
		a, b := pairs[pair][0], pairs[pair][1]
		for i := range a {
			a[i], b[i] = b[i], a[i]
		}
	})
	return boundary
}

// pairUp cuts two lists of runs, of the same total length, into pairs of equal length.
func pairUp[E any](as, bs [][]E) (pairs [][2][]E) {
	for len(as) > 0 {
		n := min(len(as[0]), len(bs[0]))
		pairs = append(pairs, [2][]E{as[0][:n], bs[0][:n]})
		if as[0] = as[0][n:]; len(as[0]) == 0 {
			as = as[1:]
		}
		if bs[0] = bs[0][n:]; len(bs[0]) == 0 {
			bs = bs[1:]
		}
	}
	return pairs
}
