package counters

import (
	"iter"
	"strconv"

	"github.com/spindle/spindle/internal/measure/hist"
)

// A Histogram is a distribution of durations in nanoseconds, in the buckets of
// an HDR histogram. It never changes.
type Histogram struct{ sealedCounts }

type sealedCounts = hist.Sealed

func newHistogram(c hist.Counts) *Histogram { return hist.Seal[Histogram](c) }

func (h *Histogram) counts() hist.Counts { return hist.Open(&h.sealedCounts) }

// Count returns the number of durations. Where they are sampled, each counts
// for as many as it stands for.
func (h *Histogram) Count() int64 { return h.counts().Total() }

// Sum returns the sum of the durations, which no bucket has rounded.
func (h *Histogram) Sum() int64 { return h.counts().Sum() }

// Max returns the longest duration, or 0 if there is none.
func (h *Histogram) Max() int64 { return h.counts().Max() }

// Percentile returns the duration that p percent do not exceed, or 0 if there
// is none.
func (h *Histogram) Percentile(p float64) int64 { return h.counts().Percentile(p) }

// Buckets yields the highest duration and the count of each bucket that is not
// empty, the shortest first.
func (h *Histogram) Buckets() iter.Seq2[int64, int64] { return h.counts().Buckets() }

// appendArray appends the histogram as HPX prints one: lower:upper:buckets, and
// then the share of each bucket in 0.1%. The buckets are equally wide.
func (h *Histogram) appendArray(line []byte) []byte {
	var counts [20]int64
	width := h.Max()/int64(len(counts)) + 1
	for highest, n := range h.Buckets() {
		counts[min(highest, h.Max())/width] += n
	}
	line = strconv.AppendInt(append(line, "0:"...), width*int64(len(counts)), 10)
	line = strconv.AppendInt(append(line, ':'), int64(len(counts)), 10)
	total := h.Count()
	for _, n := range counts {
		line = strconv.AppendInt(append(line, ':'), scaled(1000, n, total), 10)
	}
	return line
}
