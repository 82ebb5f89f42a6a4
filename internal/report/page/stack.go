package page

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
)

const (
	taskTime       = "/threads/time/cumulative"
	overheadTime   = "/threads/time/cumulative-overhead"
	schedulingTime = "/threads/time/overhead/scheduling"
	lockTime       = "/threads/time/overhead/locks"
	blockedTime    = "/threads/time/overhead/blocked"
	noWorkTime     = "/threads/time/overhead/no-work"
	idleRate       = "/threads/idle-rate"

	workersShown = 256
	visibleShare = 0.002 // a smaller part gets no place in the legend
)

// A stack is a chart of bars that each stand for all of some time.
type stack struct {
	Bars    []bar
	Legend  []use
	Omitted int // bars
}

type bar struct {
	Label string
	Parts []part // the first is the good one
}

// A use is a use of time, with the class that gives it its colour.
type use struct{ Class, Title string }

type part struct {
	use
	From, Share float64
}

// add takes parts whose shares are in any unit.
func (s *stack) add(label string, parts ...part) {
	var total, from float64
	for _, p := range parts {
		total += p.Share
	}
	if total == 0 {
		return
	}
	for i := range parts {
		p := &parts[i]
		p.From, p.Share = from, p.Share/total
		from += p.Share
		if p.Share >= visibleShare && !slices.Contains(s.Legend, p.use) {
			s.Legend = append(s.Legend, p.use)
		}
	}
	s.Bars = append(s.Bars, bar{label, parts})
}

// splitStack has a bar for each number of workers.
func splitStack(runs []explain.Run) *stack {
	s := new(stack)
	for _, run := range runs {
		var parts []part
		for _, p := range run.Split {
			parts = append(parts, part{use: use{string(p.Kind), p.Kind.Title()}, Share: p.Share})
		}
		s.add(run.Width(), parts...)
	}
	return s
}

type worker struct {
	locality int
	pool     string
	index    int
}

// workerStack has a bar for each worker, or is nil if the log has only totals.
func workerStack(samples []counters.Sample, wall float64) *stack {
	figures, pools := map[worker]map[string]float64{}, map[string]bool{}
	inJob := false
	for _, sample := range samples {
		name, err := logs.SplitName(sample.Name)
		if err != nil || name.Worker < 0 || name.Named || !(sample.Value >= 0 && sample.Value <= math.MaxInt64) {
			continue
		}
		w := worker{name.Locality, cmp.Or(name.Pool, "default"), name.Worker}
		inJob = inJob || name.Locality != 0
		if figures[w] == nil {
			figures[w], pools[w.pool] = map[string]float64{}, true
		}
		figures[w][name.Type] = sample.Value
	}
	s := new(stack)
	inOrder := func(a, b worker) int {
		return cmp.Or(cmp.Compare(a.locality, b.locality), cmp.Compare(a.pool, b.pool), cmp.Compare(a.index, b.index))
	}
	for _, w := range slices.SortedFunc(maps.Keys(figures), inOrder) {
		label := "worker"
		if len(pools) > 1 {
			label = w.pool
		}
		if inJob {
			label = fmt.Sprint("L", w.locality, " ", label)
		}
		s.add(fmt.Sprint(label, " ", w.index), workerParts(figures[w], wall/nanosecond)...)
	}
	if len(s.Bars) == 0 {
		return nil
	}
	s.Omitted = max(0, len(s.Bars)-workersShown)
	s.Bars = s.Bars[:len(s.Bars)-s.Omitted]
	return s
}

// workerParts splits a worker's time as finely as its figures allow. Times are
// in nanoseconds.
func workerParts(figures map[string]float64, wall float64) []part {
	has := func(types ...string) bool {
		return !slices.ContainsFunc(types, func(t string) bool { _, found := figures[t]; return !found })
	}
	piece := func(kind explain.Kind, title string, amount float64) part {
		return part{use: use{string(kind), title}, Share: amount}
	}
	inside := func(amount float64) part { return piece(explain.Useful, "in tasks", amount) }
	outside := func(amount float64) part { return piece(explain.Idle, "outside tasks", amount) }
	switch {
	case has(taskTime, schedulingTime, lockTime, noWorkTime):
		return []part{
			inside(figures[taskTime]),
			piece(explain.LockWait, explain.LockWait.Title(), figures[lockTime]),
			piece(explain.Blocking, explain.Blocking.Title(), figures[blockedTime]),
			piece(explain.Serial, "nothing to run", figures[noWorkTime]),
			piece(explain.Scheduling, explain.Scheduling.Title(), figures[schedulingTime]),
		}
	case has(taskTime, overheadTime):
		return []part{inside(figures[taskTime]), outside(figures[overheadTime])}
	case has(idleRate) && figures[idleRate] <= 10000:
		return []part{inside(10000 - figures[idleRate]), outside(figures[idleRate])}
	case has(overheadTime):
		return []part{inside(max(0, wall-figures[overheadTime])), outside(figures[overheadTime])}
	case has(taskTime):
		return []part{inside(figures[taskTime]), outside(max(0, wall-figures[taskTime]))}
	}
	return nil
}
