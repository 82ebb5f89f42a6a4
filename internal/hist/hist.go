// Package hist keeps distributions of durations in HDR histograms, and guards
// against the library's traps: it loses values out of range, and its maximum
// is only a bucket's edge.
package hist

import (
	"iter"
	"slices"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Highest is the top of the range in nanoseconds. A longer duration counts as
// this long in the percentiles, and in full in the maximum.
const Highest = int64(time.Hour)

// A Precision is a number of significant decimal digits.
type Precision int

// The precisions in use, with the error of a percentile and the memory taken.
const (
	Coarse Precision = 1 // within 6.3%, 5 KB
	Fine   Precision = 2 // within 0.8%, 37 KB
)

// A Recorder collects durations. Its user serializes the calls. It takes no
// memory until the first Record, and without a Precision it keeps only the maximum.
type Recorder struct {
	Precision Precision

	live     *hdr.Histogram
	max      int64
	exported *Counts // nil when a Record has outdated it
}

// Record counts a duration n times.
func (r *Recorder) Record(nanos, n int64) {
	if n <= 0 {
		return
	}
	if r.max = max(r.max, nanos); r.Precision == 0 {
		return
	}
	if r.live == nil {
		r.live = hdr.New(1, Highest, int(r.Precision))
	}
	_ = r.live.RecordValues(min(max(nanos, 0), Highest), n) // fails only out of range
	r.exported = nil
}

// Counts returns what has been recorded so far.
func (r *Recorder) Counts() Counts {
	if r.live == nil {
		return Counts{max: r.max}
	}
	if r.exported == nil {
		r.exported = &Counts{r.Precision, r.live.Export().Counts, r.max}
	}
	return *r.exported
}

// Counts is a distribution that never changes. The zero value is empty.
// Distributions that are added or subtracted must have one precision.
type Counts struct {
	precision Precision
	buckets   []int64
	max       int64
}

// Total returns the number of durations.
func (c Counts) Total() (total int64) {
	for _, n := range c.buckets {
		total += n
	}
	return total
}

// Max returns the longest duration, or 0 if there is none.
func (c Counts) Max() int64 { return c.max }

// Percentile returns the duration that p percent do not exceed, or 0 if there
// is none.
func (c Counts) Percentile(p float64) int64 {
	if c.buckets == nil {
		return 0
	}
	return min(c.HDR().ValueAtPercentile(p), c.max)
}

// Mean returns the mean duration, or 0 if there is none.
func (c Counts) Mean() int64 { return min(int64(c.HDR().Mean()), c.max) }

// Buckets yields the highest duration and the count of each bucket that is not
// empty, the shortest first.
func (c Counts) Buckets() iter.Seq2[int64, int64] {
	return func(yield func(highest, count int64) bool) {
		for _, bar := range c.HDR().Distribution() {
			if bar.Count > 0 && !yield(bar.To, bar.Count) {
				return
			}
		}
	}
}

// HDR returns a copy in the library's form, for its log format.
func (c Counts) HDR() *hdr.Histogram {
	if c.buckets == nil {
		return hdr.New(1, Highest, int(Coarse))
	}
	return hdr.Import(&hdr.Snapshot{
		LowestTrackableValue:  1,
		HighestTrackableValue: Highest,
		SignificantFigures:    int64(c.precision),
		Counts:                slices.Clone(c.buckets),
	})
}

// Plus returns the union of two distributions.
func (c Counts) Plus(other Counts) Counts {
	switch {
	case other.buckets == nil:
		c.max = max(c.max, other.max)
		return c
	case c.buckets == nil:
		return other.Plus(c)
	}
	sum := Counts{c.precision, slices.Clone(c.buckets), max(c.max, other.max)}
	for i, n := range other.buckets {
		sum.buckets[i] += n
	}
	return sum
}

// Minus returns what was recorded since an earlier reading of the same
// recorder. Its maximum is exact if it is a new one, and otherwise as precise
// as a percentile.
func (c Counts) Minus(earlier Counts) Counts {
	if c.buckets == nil && c.max <= earlier.max {
		return Counts{}
	}
	if c.buckets == nil || earlier.buckets == nil {
		return c
	}
	if &c.buckets[0] == &earlier.buckets[0] {
		return Counts{}
	}
	rest := Counts{c.precision, slices.Clone(c.buckets), c.max}
	for i, n := range earlier.buckets {
		rest.buckets[i] = max(rest.buckets[i]-n, 0)
	}
	if rest.Total() == 0 {
		return Counts{}
	}
	if c.max <= earlier.max {
		rest.max = rest.Percentile(100)
	}
	return rest
}
