package page

import (
	"fmt"
	"math"
	"slices"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/text"
)

const (
	taskHistogram = "/threads/time/histogram"
	waitHistogram = "/locks/time/wait-histogram"

	binsPerDecade  = 8
	waitsShown     = 3
	smallestColumn = 0.015 // so that one long task among millions still shows
	nanosecond     = 1e-9
)

// A histogram shows durations on a logarithmic axis.
type histogram struct {
	Class, Title     string
	Lock             string
	Count            int64
	Median, P99, Max float64 // seconds
	Columns          []column
	Ticks            []tick
}

type column struct {
	X, Y, Width, Height float64
	Label               string
}

// histograms returns that of the tasks, and those of the worst locks.
func histograms(samples []counters.Sample, locks []explain.Lock) (all []histogram) {
	tasks, waits := byLocality{}, map[string]byLocality{}
	for _, sample := range samples {
		if sample.Histogram == nil || sample.Histogram.Count() <= 0 {
			continue
		}
		switch name, err := logs.SplitName(sample.Name); {
		case err != nil || !name.IsTotal():
		case name.Type == taskHistogram && !name.Named:
			tasks[name.Locality] = sample.Histogram
		case name.Type == waitHistogram && name.Named:
			if waits[name.Parameter] == nil {
				waits[name.Parameter] = byLocality{}
			}
			waits[name.Parameter][name.Locality] = sample.Histogram
		}
	}
	for _, lock := range locks {
		if counts := waits[lock.Name].merged(); counts != nil && len(all) < waitsShown {
			h := newHistogram(counts, explain.LockWait, "Waits for")
			h.Lock = lock.Name
			all = append(all, h)
		}
	}
	if tasks := tasks.merged(); tasks != nil {
		all = slices.Insert(all, 0, newHistogram(tasks, explain.Useful, "Tasks"))
	}
	return all
}

type byLocality map[int]*counters.Histogram

// merged returns nil if there are none, or if a log has them in different precisions.
func (each byLocality) merged() *counters.Histogram {
	var all hist.Counts
	for _, h := range each {
		own := hist.Open(h)
		if all.Total() > 0 && all.Precision() != own.Precision() {
			return nil
		}
		all = all.Plus(own)
	}
	if all.Total() <= 0 {
		return nil
	}
	return hist.Seal[counters.Histogram](all)
}

func newHistogram(counts *counters.Histogram, kind explain.Kind, title string) histogram {
	seconds := func(ns float64) string { return text.Duration(ns * nanosecond) }
	shortest := counts.Max()
	for highest := range counts.Buckets() {
		shortest = min(shortest, highest)
	}
	x := newAxis(10, float64(max(1, shortest)), float64(max(1, counts.Max())))
	bins := make([]int64, int(x.high-x.low)*binsPerDecade)
	for highest, n := range counts.Buckets() {
		bin := int(x.place(float64(max(1, highest))) * float64(len(bins)))
		bins[max(0, min(bin, len(bins)-1))] += n
	}
	h := histogram{
		Class: string(kind), Title: title, Count: counts.Count(), Ticks: x.ticks(5, seconds),
		Median: float64(counts.Percentile(50)) * nanosecond, P99: float64(counts.Percentile(99)) * nanosecond, Max: float64(counts.Max()) * nanosecond,
	}
	edge := func(bin int) string { return seconds(math.Pow(10, x.low+float64(bin)/binsPerDecade)) }
	tallest, width := slices.Max(bins), 1/float64(len(bins))
	for bin, n := range bins {
		if n > 0 {
			height := max(smallestColumn, float64(n)/float64(tallest))
			h.Columns = append(h.Columns, column{(float64(bin) + 0.06) * width, 1 - height, 0.88 * width, height, fmt.Sprintf("%s to %s: %d", edge(bin), edge(bin+1), n)})
		}
	}
	return h
}
