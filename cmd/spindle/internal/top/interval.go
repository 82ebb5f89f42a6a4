// Package top is the live view of `spindle top`. docs/monitoring.md is its manual.
//
// A [Source] gives an [Interval], [Watch] keeps the latest in a [State], and
// frame.go lays that out for terminal.go or plain.go.
package top

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/spindle/spindle/counters/logs"
)

// Patterns returns the counters that the view shows.
func Patterns() []string {
	const workers, total = "/threads{locality#*/pool#*/worker-thread#*}", "/threads{locality#*/total/total}"
	return []string{
		workers + "/time/cumulative", workers + "/time/overhead/*", workers + "/count/cumulative",
		workers + "/count/instantaneous/pending",
		total + "/count/cumulative", total + "/count/instantaneous/pending", total + "/count/instantaneous/suspended",
		total + "/time/cumulative@*", total + "/count/cumulative@*",
		"/locks/time/wait@*", "/locks/time/idle-caused@*", "/locks/time/hold@*", "/locks/count/acquired@*", "/locks/count/waiters@*",
	}
}

// A measure is a kind of figure. Those from queued on are levels; the others grow.
type measure int

const (
	taskTime measure = iota
	schedulingTime
	lockTime
	blockedTime
	idleTime
	overheadTime // the four before together
	finished
	waitTime
	holdTime
	acquired
	queued
	suspended
	waiters
)

var measureOf = map[string]measure{
	"/threads/time/cumulative": taskTime, "/threads/time/overhead/scheduling": schedulingTime,
	"/threads/time/overhead/locks": lockTime, "/threads/time/overhead/blocked": blockedTime, "/threads/time/overhead/no-work": idleTime,
	"/threads/time/cumulative-overhead": overheadTime, "/threads/count/cumulative": finished,
	"/threads/count/instantaneous/pending": queued, "/threadqueue/length": queued,
	"/threads/count/instantaneous/suspended": suspended,
	"/locks/time/wait":                       waitTime, "/locks/time/idle-caused": lockTime, "/locks/time/hold": holdTime,
	"/locks/count/acquired": acquired, "/locks/count/waiters": waiters,
}

type subject struct {
	locality int
	name     string // of a pool, a lock or a task
	worker   int
}

// A row is what is known of a worker, a lock or a task name. Times are in nanoseconds.
type row struct {
	subject
	inJob   bool // its label tells its locality
	figures map[measure]float64
}

// times returns the parts of a worker's bar. The last is overhead that the source does not split.
func (r row) times() (parts [6]float64, sum float64) {
	f := r.figures
	parts = [...]float64{f[taskTime], f[schedulingTime], f[lockTime], f[blockedTime], f[idleTime], 0}
	parts[5] = max(f[overheadTime]-parts[1]-parts[2]-parts[3]-parts[4], 0)
	_, ran := f[taskTime]
	_, unsplit := f[overheadTime]
	_, idled := f[idleTime]
	if !ran || !unsplit && !idled { // shares of a part would pass for shares of the whole
		return [6]float64{}, 0
	}
	for _, part := range parts {
		sum += part
	}
	return parts, sum
}

// An Interval is what happened between two readings.
type Interval struct {
	at, length   time.Duration
	total        row
	workers      []row
	locks, names []row // the costliest first
}

// between compares two readings. An empty before stands for the start of the run.
func between(before, after logs.Reading) *Interval {
	earlier := make(map[string]float64, len(before.Figures))
	for _, f := range before.Figures {
		if !f.Reset {
			earlier[f.Name] = f.Value
		}
	}
	v := &Interval{at: after.Time(), length: after.Time() - before.Time(), total: row{figures: map[measure]float64{}}}
	workers, locks, names, totals := table{}, table{}, table{}, table{}
	inJob := false
	for _, f := range after.Figures {
		name, err := logs.SplitName(f.Name)
		m, wanted := measureOf[name.Type]
		if err != nil || !wanted || math.IsNaN(f.Value) || math.IsInf(f.Value, 0) {
			continue
		}
		value := f.Value
		if m < queued && !f.Reset && len(before.Figures) > 0 {
			start, known := earlier[f.Name]
			if value -= start; !known { // it may be old, and only now among the report's ten locks
				continue
			}
		}
		inJob = inJob || name.Locality != 0
		isLock, whole := name.Type[1] == 'l', name.IsTotal() && name.Pool == ""
		switch {
		case value < 0:
		case isLock && name.Named && whole:
			locks.set(subject{locality: name.Locality, name: name.Parameter}, m, value)
		case isLock:
		case name.Named && whole:
			names.set(subject{locality: name.Locality, name: name.Parameter}, m, value)
		case name.Named:
		case whole:
			totals.set(subject{locality: name.Locality}, m, value)
		case name.Worker >= 0:
			workers.set(subject{name.Locality, name.Pool, name.Worker}, m, value)
		}
	}
	v.workers, v.locks, v.names = workers.sorted(), locks.sorted(lockTime, waitTime, holdTime), names.merged().sorted(taskTime)
	for _, rows := range [][]row{v.workers, v.locks} {
		for i := range rows {
			rows[i].inJob = inJob
		}
	}
	v.total.figures = sum(v.workers).figures
	for m, value := range totals.merged()[subject{}] {
		if _, summed := v.total.figures[m]; m >= finished || !summed && len(v.workers) == 0 { // only the total counts what ran off the workers
			v.total.figures[m] = value
		}
	}
	if v.length <= 0 && len(v.workers) > 0 { // CSV has no times
		_, wall := v.workers[0].times()
		v.length = time.Duration(wall)
	}
	return v
}

func sum(rows []row) row {
	all := row{figures: map[measure]float64{}}
	for _, r := range rows {
		for m, value := range r.figures {
			all.figures[m] += value
		}
	}
	return all
}

type table map[subject]map[measure]float64

func (t table) set(s subject, m measure, value float64) {
	if t[s] == nil {
		t[s] = map[measure]float64{}
	}
	t[s][m] = value
}

// merged adds up the localities.
func (t table) merged() table {
	all := table{}
	for s, figures := range t {
		s.locality = 0
		for m, value := range figures {
			all.set(s, m, all[s][m]+value)
		}
	}
	return all
}

// sorted returns the rows by falling measures, and then by name.
func (t table) sorted(by ...measure) (rows []row) {
	for s := range t {
		rows = append(rows, row{subject: s, figures: t[s]})
	}
	slices.SortFunc(rows, func(a, b row) int {
		for _, m := range by {
			if order := cmp.Compare(b.figures[m], a.figures[m]); order != 0 {
				return order
			}
		}
		return cmp.Or(cmp.Compare(a.locality, b.locality), cmp.Compare(a.name, b.name), cmp.Compare(a.worker, b.worker))
	})
	return rows
}
