package counters

import (
	"math"
	"math/rand/v2"
	"slices"
)

// medianSamples is how many samples a median keeps.
const medianSamples = 4096

// A summary reduces a series of one sample or more to a number.
type summary interface {
	add(sample float64)
	result() float64
}

// summaries gives the operations of /statistics.
var summaries = map[string]func() summary{
	"average": func() summary { return new(moments) },
	"stddev":  func() summary { return new(deviation) },
	"median":  func() summary { return new(median) },
	"min":     func() summary { return &extreme{math.Inf(+1), math.Min} },
	"max":     func() summary { return &extreme{math.Inf(-1), math.Max} },
}

// moments uses Welford's method, which loses no digits where large samples
// differ little.
type moments struct{ count, sum, mean, squares float64 }

func (m *moments) add(sample float64) {
	m.count++
	m.sum += sample
	step := sample - m.mean
	m.mean += step / m.count
	m.squares += step * (sample - m.mean)
}

// result takes the sum, which unlike the running mean is exact for counts.
func (m *moments) result() float64 { return m.sum / m.count }

// A deviation divides by n, or over a window by n − 1, as HPX's two do.
type deviation struct {
	moments
	ofWindow bool
}

func (d *deviation) result() float64 {
	if d.ofWindow {
		return math.Sqrt(d.squares / max(d.count-1, 1))
	}
	return math.Sqrt(d.squares / d.count)
}

type extreme struct {
	best   float64
	choose func(a, b float64) float64
}

func (e *extreme) add(sample float64) { e.best = e.choose(e.best, sample) }
func (e *extreme) result() float64    { return e.best }

// A median keeps all samples, and beyond medianSamples a uniform choice of them.
type median struct {
	sorted []float64
	count  int64
}

func (m *median) add(sample float64) {
	if m.count++; m.count > medianSamples {
		at := rand.Int64N(m.count)
		if at >= medianSamples {
			return
		}
		m.sorted = slices.Delete(m.sorted, int(at), int(at)+1)
	}
	at, _ := slices.BinarySearch(m.sorted, sample)
	m.sorted = slices.Insert(m.sorted, at, sample)
}

func (m *median) result() float64 {
	return m.sorted[(len(m.sorted)-1)/2]/2 + m.sorted[len(m.sorted)/2]/2
}

// A window summarizes the latest samples.
type window struct {
	summarize func() summary
	size      int
	latest    []float64
}

func (w *window) add(sample float64) {
	if len(w.latest) == w.size {
		w.latest = w.latest[1:]
	}
	w.latest = append(w.latest, sample)
}

func (w *window) result() float64 {
	s := w.summarize()
	if d, ok := s.(*deviation); ok {
		d.ofWindow = true
	}
	for _, sample := range w.latest {
		s.add(sample)
	}
	return s.result()
}
