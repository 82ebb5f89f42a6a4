package main

import "math"

// A figure is a number computed from one case's rows; NaN if one is absent.
type figure struct {
	reads   []string // the contenders that it needs
	workers workerScope
	cases   caseScope
	value   func(r *result, workers int) float64
}

// A caseScope says on which of a target's cases a figure means something.
type caseScope int

const (
	everyCase caseScope = iota
	casesWithBase
	wholeWorkload // one figure for them all
)

func (s caseScope) includes(r *result) bool {
	switch s {
	case casesWithBase:
		return r.Base != ""
	case wholeWorkload:
		return r == r.family[0]
	default:
		return true
	}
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

// overBase compares a case with the one that it names as its base. A target must cover that too, or -targets leaves it out.
func overBase(name string, read func(*row) float64) figure {
	return figure{reads: []string{name}, cases: casesWithBase, value: func(r *result, workers int) float64 {
		return read(r.find(name, workers)) / read(r.base().find(name, workers))
	}}
}

// timeOverLockBound divides by the serial time's share that no schedule can go below.
func timeOverLockBound(name string) figure {
	return figure{reads: []string{name, serialName}, value: func(r *result, workers int) float64 {
		held := float64(r.Job.HeldSteps) / float64(r.Job.HeldSteps+r.Job.FreeSteps)
		return r.find(name, workers).nanoseconds() / (max(1/float64(workers), held) * r.find(serialName, 1).nanoseconds())
	}}
}

// grainOver divides the shortest task with which a contender reaches an efficiency by the best of its rivals'.
func grainOver(percent float64, name string, rivals ...string) figure {
	reads := append([]string{name, serialName}, rivals...)
	return figure{reads: reads, cases: wholeWorkload, value: func(r *result, workers int) float64 {
		ours, best := shortestReaching(r.family, name, workers, percent), math.Inf(1)
		if math.IsInf(ours, 1) {
			return ours
		}
		for _, rival := range rivals {
			best = min(best, shortestReaching(r.family, rival, workers, percent))
		}
		return ours / best
	}}
}

func speedUp(name string) figure {
	return figure{reads: []string{name}, workers: manyWorkers, value: func(r *result, workers int) float64 {
		return 1 / r.overOneWorker(name, workers)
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
