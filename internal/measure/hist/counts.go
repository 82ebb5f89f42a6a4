package hist

import (
	"iter"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Counts is a distribution that never changes. The zero value is empty.
// Distributions that are added or subtracted must have one precision.
type Counts struct {
	precision       Precision
	pages           []*page // nil for one that is empty
	total, sum, max int64
}

// Total returns the number of durations.
func (c Counts) Total() int64 { return c.total }

// Sum returns the sum of the durations.
func (c Counts) Sum() int64 { return c.sum }

// Max returns the longest duration, or 0 if there is none.
func (c Counts) Max() int64 { return c.max }

// Mean returns the mean duration, or 0 if there is none.
func (c Counts) Mean() int64 { return c.sum / max(c.total, 1) }

// Buckets yields the highest duration and the count of each bucket that is not
// empty, the shortest first.
func (c Counts) Buckets() iter.Seq2[int64, int64] {
	return func(yield func(highest, count int64) bool) {
		for at, p := range c.pages {
			if p == nil {
				continue
			}
			for i, n := range &p.buckets {
				if n > 0 && !yield(c.precision.highestIn(uint(at*pageSize+i)), n) {
					return
				}
			}
		}
	}
}

// Percentile returns the duration that some percent do not exceed, or 0 if
// there is none.
func (c Counts) Percentile(percent float64) int64 {
	rank := min(max(int64(min(percent, 100)/100*float64(c.total)+0.5), 1), c.total) // as HdrHistogram rounds it
	for at, p := range c.pages {
		if p == nil {
			continue
		}
		if rank > p.total {
			rank -= p.total
			continue
		}
		for i, n := range &p.buckets {
			if rank -= n; n > 0 && rank <= 0 {
				return min(c.precision.highestIn(uint(at*pageSize+i)), c.max)
			}
		}
	}
	return 0
}

// HDR returns a copy in the library's form, for its log format.
func (c Counts) HDR() *hdr.Histogram {
	h := hdr.New(1, Highest, int(max(c.precision, Coarse)))
	for highest, n := range c.Buckets() {
		_ = h.RecordValues(min(highest, Highest), n) // fails only out of range
	}
	return h
}

// Plus returns the union of two distributions.
func (c Counts) Plus(other Counts) Counts { return Merge(c, other) }

// Merge returns the union of some distributions.
func Merge(parts ...Counts) (all Counts) {
	length, filled := 0, 0
	for _, part := range parts {
		all.total, all.sum, all.max = all.total+part.total, all.sum+part.sum, max(all.max, part.max)
		if part.pages != nil {
			all.precision, all.pages = part.precision, part.pages
			length, filled = max(length, len(part.pages)), filled+1
		}
	}
	if filled < 2 {
		return all
	}
	all.pages = make([]*page, length)
	var own [maxPages]bool // the other pages still belong to a part
	for _, part := range parts {
		for at, p := range part.pages {
			switch {
			case p == nil:
			case all.pages[at] == nil:
				all.pages[at] = p
			default:
				if !own[at] {
					all.pages[at], own[at] = new(*all.pages[at]), true
				}
				all.pages[at].add(p)
			}
		}
	}
	return all
}

func (p *page) add(other *page) {
	p.total += other.total
	for i, n := range &other.buckets {
		p.buckets[i] += n
	}
}

// Minus returns what was recorded since an earlier reading of the same
// recorder. Its maximum is exact if it is a new one, and otherwise as precise
// as a percentile.
func (c Counts) Minus(earlier Counts) Counts {
	switch {
	case c.total <= earlier.total && c.max <= earlier.max:
		return Counts{}
	case c.total <= earlier.total:
		return Counts{max: c.max}
	case earlier.total == 0 && c.max > earlier.max:
		return c
	}
	rest := Counts{precision: c.precision, pages: make([]*page, len(c.pages)), sum: c.sum - earlier.sum, max: c.max}
	for at, p := range c.pages {
		var old *page
		if at < len(earlier.pages) {
			old = earlier.pages[at]
		}
		if p != nil && p != old {
			rest.pages[at] = p.minus(old)
		}
	}
	var longest int64
	for highest, n := range rest.Buckets() {
		longest, rest.total = highest, rest.total+n
	}
	if c.max <= earlier.max {
		rest.max = min(longest, c.max)
	}
	return rest
}

func (p *page) minus(old *page) *page {
	if old == nil {
		return p
	}
	rest := new(page)
	for i, n := range &p.buckets {
		rest.buckets[i] = max(n-old.buckets[i], 0)
		rest.total += rest.buckets[i]
	}
	return rest
}
