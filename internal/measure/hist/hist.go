// Package hist keeps distributions of durations in the buckets of an HDR
// histogram. The library's own type is only for export: it can be read only by
// copying all of it, it loses values out of range, and its maximum is only a
// bucket's edge.
package hist

import (
	"math/bits"
	"time"
)

// Highest is the top of the range in nanoseconds. A longer duration counts as
// this long in the percentiles, and in full in the maximum and the sum.
const Highest = int64(time.Hour)

// A Precision is a number of significant decimal digits.
type Precision int

// The precisions in use, with the error of a percentile and the memory taken.
const (
	Coarse Precision = 1 // within 6.3%, 5 KB
	Fine   Precision = 2 // within 0.8%, 37 KB
)

// octaveBits returns log2 of the number of buckets between two powers of two.
func (p Precision) octaveBits() uint {
	if p == Fine {
		return 7
	}
	return 4
}

// bucketOf returns the index of a duration in range, as HdrHistogram numbers them.
func (p Precision) bucketOf(nanos int64) uint {
	octave := p.octaveBits()
	shift := uint(bits.Len64(uint64(nanos) >> (octave + 1)))
	return shift<<octave + uint(nanos>>shift)
}

// highestIn returns the longest duration of a bucket.
func (p Precision) highestIn(bucket uint) int64 {
	octave := p.octaveBits()
	shift := max(bucket>>octave, 1) - 1
	return int64(bucket-shift<<octave+1)<<shift - 1
}

// A page is a row of buckets. Readings share the pages that have not changed,
// so a reading costs as much as the durations since the last one differ.
type page struct {
	total   int64 // of the buckets, so that a percentile can step over them
	buckets [pageSize]int64
}

func pageOf(buckets *[pageSize]int64) *page {
	p := &page{buckets: *buckets}
	for _, n := range buckets {
		p.total += n
	}
	return p
}

const (
	pageSize = 32
	maxPages = 144 // Fine needs them all
)

// A Recorder collects durations. Its user serializes the calls. It takes no
// memory until the first Record, and without a Precision it keeps only the maximum, as some saved logs do.
type Recorder struct {
	Precision Precision

	latest  Counts // its pages are those of the last reading, and the rest is current
	live    [][pageSize]int64
	changed [(maxPages + 63) / 64]uint64 // a bit for each page that latest lacks
}

// Record counts a duration n times.
func (r *Recorder) Record(nanos, n int64) {
	if n <= 0 {
		return
	}
	nanos = max(nanos, 0)
	if r.RecordMax(nanos); r.Precision == 0 {
		return
	}
	if r.live == nil {
		r.live = make([][pageSize]int64, r.Precision.bucketOf(Highest)/pageSize+1)
		r.latest.precision = r.Precision
	}
	bucket := r.Precision.bucketOf(min(nanos, Highest))
	at := bucket / pageSize
	r.live[at][bucket%pageSize] += n
	r.changed[at/64] |= 1 << (at % 64)
	r.latest.total += n
	r.latest.sum += n * nanos
}

// RecordMax makes sure of a maximum, and counts nothing.
func (r *Recorder) RecordMax(nanos int64) { r.latest.max = max(r.latest.max, nanos) }

// Counts returns what has been recorded so far.
func (r *Recorder) Counts() Counts {
	if r.changed == [len(r.changed)]uint64{} {
		return r.latest
	}
	pages := make([]*page, r.Precision.bucketOf(min(r.latest.max, Highest))/pageSize+1)
	copy(pages, r.latest.pages)
	for word, changed := range r.changed {
		for ; changed != 0; changed &= changed - 1 {
			at := 64*word + bits.TrailingZeros64(changed)
			pages[at] = pageOf(&r.live[at])
		}
	}
	clear(r.changed[:])
	r.latest.pages = pages
	return r.latest
}
