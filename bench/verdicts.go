package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A target is a bound on a figure.
type target struct {
	cases  string // the name of a case, or the part before one of its slashes
	claim  string
	figure figure
	bound  bound
}

// A figure is a number computed from one case's rows; NaN if one is absent.
type figure struct {
	reads   []string // the contenders that it needs
	workers workerScope
	value   func(r *result, workers int) float64
}

// A workerScope says on which worker counts a figure means something.
type workerScope int

const (
	anyWorkers workerScope = iota
	oneWorker
	manyWorkers
)

func (s workerScope) includes(workers int) bool {
	return s == anyWorkers || (s == oneWorker) == (workers == 1)
}

func (f figure) on(workers workerScope) figure {
	f.workers = workers
	return f
}

type bound struct {
	text  string
	holds func(float64) bool
}

type outcome string

const (
	holds       outcome = "holds"
	missed      outcome = "MISSED"
	notMeasured outcome = "not measured"
)

type verdict struct {
	Case    string   `json:"case"`
	Workers int      `json:"workers,omitempty"`
	Claim   string   `json:"claim"`
	Bound   string   `json:"bound"`
	Value   *float64 `json:"value"`
	Outcome outcome  `json:"outcome"`
}

func judge(targets []target, results []*result, workerCounts []int) []verdict {
	var verdicts []verdict
	for _, t := range targets {
		before := len(verdicts)
		for _, r := range results {
			for _, workers := range workerCounts {
				if t.covers(r.Name) && t.figure.workers.includes(workers) {
					verdicts = append(verdicts, t.judge(r.Name, workers, t.figure.value(r, workers)))
				}
			}
		}
		if len(verdicts) == before {
			verdicts = append(verdicts, t.judge(t.cases, 0, math.NaN()))
		}
	}
	return verdicts
}

func (t *target) judge(caseName string, workers int, value float64) verdict {
	v := verdict{caseName, workers, t.claim, t.bound.text, &value, missed}
	if math.IsNaN(value) || math.IsInf(value, 0) {
		v.Value, v.Outcome = nil, notMeasured
	} else if t.bound.holds(value) {
		v.Outcome = holds
	}
	return v
}

func (t *target) covers(caseName string) bool { return strings.HasPrefix(caseName+"/", t.cases+"/") }

// targetsCover reports whether a target rests on a case.
func targetsCover(caseName string) bool {
	return slices.ContainsFunc(targets, func(t target) bool { return t.covers(caseName) })
}

// targetsRead reports whether a target rests on a contender's rows in a case.
func targetsRead(caseName, contenderName string) bool {
	return slices.ContainsFunc(targets, func(t target) bool {
		return t.covers(caseName) && slices.Contains(t.figure.reads, contenderName)
	})
}

func atMost(limit float64) bound {
	return bound{fmt.Sprint("<= ", limit), func(v float64) bool { return v <= limit }}
}

func atLeast(limit float64) bound {
	return bound{fmt.Sprint(">= ", limit), func(v float64) bool { return v >= limit }}
}

func under(limit float64) bound {
	return bound{fmt.Sprint("< ", limit), func(v float64) bool { return v < limit }}
}

func figureOf(name string, read func(*row) float64) figure {
	return figure{reads: []string{name}, value: func(r *result, workers int) float64 {
		return read(r.find(name, workers))
	}}
}

// timeOver divides a contender's time by the best of its rivals'. It needs them
// all, since an absent one might have been the best.
func timeOver(name string, rivals ...string) figure {
	return figure{reads: append([]string{name}, rivals...), value: func(r *result, workers int) float64 {
		best := math.Inf(1)
		for _, rival := range rivals {
			best = min(best, r.find(rival, workers).nanoseconds())
		}
		return r.find(name, workers).nanoseconds() / best
	}}
}

func figureOver(name, rival string, read func(*row) float64) figure {
	return figure{reads: []string{name, rival}, value: func(r *result, workers int) float64 {
		return read(r.find(name, workers)) / read(r.find(rival, workers))
	}}
}

// timeOverFirstCase needs another target to rest on that row, or -targets leaves it out.
func timeOverFirstCase(name string) figure {
	return figure{reads: []string{name}, value: func(r *result, workers int) float64 {
		return r.find(name, workers).nanoseconds() / r.first.find(name, workers).nanoseconds()
	}}
}

func timeOverOneWorker(name string) figure {
	return figure{reads: []string{name}, workers: manyWorkers, value: func(r *result, workers int) float64 {
		return r.overOneWorker(name, workers)
	}}
}

func shareOfSpeedUp(name string) figure {
	return figure{reads: []string{name, copiesName}, workers: manyWorkers, value: func(r *result, workers int) float64 {
		return r.overOneWorker(copiesName, workers) / r.overOneWorker(name, workers)
	}}
}

func publishedCounts(name string) figure {
	return figure{reads: []string{name}, value: func(r *result, workers int) float64 {
		row := r.find(name, workers)
		switch _, published := r.Job.Published(); {
		case row == nil || !published:
			return math.NaN()
		case row.Status == wrongAnswer: // the first wrong run is a row's last
			return float64(len(row.Samples)) / float64(len(row.Samples)+1)
		case row.Status == healthy:
			return 1
		default:
			return math.NaN()
		}
	}}
}
