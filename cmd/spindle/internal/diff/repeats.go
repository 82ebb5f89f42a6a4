package diff

import (
	"fmt"
	"math"
	"slices"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
)

const (
	ofCause = "cause"
	ofLock  = "lock"
	ofTask  = "task"
)

// A subject is a time that is compared.
type subject struct{ of, name, measure string }

// measures is in the order of the listing.
var measures = []string{"CPU time", "idle-caused", "hold", "wait", "in tasks"}

var subjectOfType = map[string]subject{
	"/locks/time/idle-caused":  {of: ofLock, measure: "idle-caused"},
	"/locks/time/hold":         {of: ofLock, measure: "hold"},
	"/locks/time/wait":         {of: ofLock, measure: "wait"},
	"/threads/time/cumulative": {of: ofTask, measure: "in tasks"},
}

// repeats is the runs of one side on one number of workers.
type repeats struct {
	workers int
	walls   []float64
	taken   []float64 // the wall time that went to others on the machine
	times   []map[subject]float64
}

func (r *repeats) each(s subject) (values []float64) {
	for _, times := range r.times {
		values = append(values, times[s])
	}
	return values
}

// timesProcess reports whether every run has the time of its whole process, which a log lacks.
func timesProcess(side Side) bool {
	return !slices.ContainsFunc(side.Inputs, func(in explain.Input) bool { return in.Process == nil })
}

func gather(side Side, wholeProcess bool) (map[int]*repeats, error) {
	byWorkers := map[int]*repeats{}
	for _, in := range side.Inputs {
		if in.Process != nil && (in.Process.Profile != nil || in.Process.Span) {
			continue // the measurement slowed it
		}
		report := explain.Runs(in)
		if len(report.Runs) == 0 || len(side.Inputs) > 1 && report.Bound != nil && report.Bound.Span > 0 {
			continue
		}
		run := report.Runs[0]
		if wholeProcess {
			run.Wall = in.Process.Wall
		}
		if !(run.Wall > 0) {
			continue
		}
		if byWorkers[run.Workers] == nil {
			byWorkers[run.Workers] = &repeats{workers: run.Workers}
		}
		taken := 0.0
		for _, part := range run.Split {
			if part.Kind == explain.OtherProcess || part.Kind == explain.Stolen {
				taken += part.Time / float64(run.Workers)
			}
		}
		r := byWorkers[run.Workers]
		r.walls, r.taken, r.times = append(r.walls, run.Wall), append(r.taken, taken), append(r.times, namedTimes(in))
	}
	if len(byWorkers) == 0 {
		return nil, fmt.Errorf("%s: no run tells its workers and its wall time; save one with spindle scale --save or --print-counters", side.Name)
	}
	// Some causes show only beside the other runs.
	for _, run := range explain.Runs(side.Inputs...).Runs {
		for _, part := range run.Split {
			if r := byWorkers[run.Workers]; r != nil {
				for _, times := range r.times {
					times[subject{ofCause, part.Kind.Title(), "CPU time"}] = part.Time
				}
			}
		}
	}
	return byWorkers, nil
}

// namedTimes returns the times of each lock and each name of task, over all localities.
func namedTimes(in explain.Input) map[subject]float64 {
	times := map[subject]float64{}
	for _, sample := range in.Samples {
		name, err := logs.SplitName(sample.Name)
		s, wanted := subjectOfType[name.Type]
		if err == nil && wanted && name.Named && name.IsTotal() && name.Pool == "" && sample.Value >= 0 && sample.Value <= math.MaxInt64 {
			s.name = name.Parameter
			times[s] += sample.Value / 1e9
		}
	}
	return times
}
