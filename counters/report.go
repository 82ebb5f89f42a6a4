package counters

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// reportedNames is how many locks a report shows, and how many names of tasks.
const reportedNames = 10

// The types in the report, in its order.
var (
	workerReport = []string{
		"/threads/count/cumulative", "/threads/time/cumulative", "/threads/time/cumulative-overhead", "/threads/idle-rate",
	}
	totalReport = slices.Concat(workerReport, []string{
		"/threads/time/average", "/threads/time/overall",
		"/threads/time/overhead/scheduling", "/threads/time/overhead/locks", "/threads/time/overhead/blocked", "/threads/time/overhead/no-work",
	})
	networkReport = []string{
		"/network/count/localities", "/parcels/count/nats/sent", "/data/count/nats/sent", "/network/count/collectives",
		"/network/time/collectives", "/network/time/calls", "/network/time/served", "/network/time/room",
	}
	collectorReport = []string{"/runtime/count/gc-cycles", "/runtime/time/gc", "/runtime/time/gc-pause", "/runtime/memory/allocated"}
	nameReport      = []string{"/threads/count/cumulative", "/threads/time/cumulative", "/threads/time/average", "/threads/time/p99", "/threads/time/max"}
	classReport     = []string{"/classes/count/cumulative", "/classes/time/cumulative", "/classes/wait-time/pending"}
	lockReport      = []string{
		"/locks/time/wait", "/locks/time/idle-caused", "/locks/time/hold", "/locks/utilization",
		"/locks/count/acquired", "/locks/count/contended",
	}
)

// WriteTo writes the report of --print-counters in one call of w, a [Sample] a
// line: each worker, each pool if there are several, the tasks on no worker and the classes
// if there are any, the total, and then the ten locks that cost the most. The worst lock comes
// last, where a terminal still shows it. Of several localities come all workers, then
// all totals with their traffic, and the ten worst locks of them all. If some figures
// were not measured, it writes the others and returns an error that wraps [ErrUnavailable].
func (s *Snapshot) WriteTo(w io.Writer) (int64, error) {
	found, _ := report{}.evaluate(view{process: s.open()}, withParts)
	var text []byte
	for i := range found.terms {
		text = append(found.terms[i].AppendTo(text), '\n')
	}
	written, err := bytes.NewBuffer(text).WriteTo(w)
	if err == nil && found.absent != nil {
		err = fmt.Errorf("the counters are %w: %w", ErrUnavailable, found.absent)
	}
	return written, err
}

// report is the expression for the standard report.
type report struct{ overview bool }

func (r report) evaluate(v view, d depth) (found outcome, _ error) {
	p := v.process
	if !hasSpan(p) {
		return outcome{absent: errNoSpan}, nil
	}
	add := func(c counter, types ...string) {
		for _, name := range types {
			c.kind = kindNamed(name)
			if !errors.Is(c.absence(), errUnsampled) { // the report is whole without it
				found.include(c, d)
			}
		}
	}
	var totals []counter
	for _, own := range p.Each() {
		if own.Absent == "" {
			totals = append(totals, counter{process: own, place: new(processPlace(own)), locks: own.Locks})
		}
	}
	for _, total := range totals {
		for _, worker := range workerPlaces(total.place.members) {
			add(counter{process: total.process, place: &worker}, workerReport...)
		}
	}
	for _, total := range totals {
		if len(total.process.Pools) == 0 {
			continue
		}
		if total.process.Localities > 1 && total.process.Network != nil {
			add(counter{process: total.process, place: &place{level: levelProcess, label: "total"}}, networkReport...)
		}
		for pools := total.process.Pools; len(pools) > 0 && len(total.process.Pools) > 1; pools = pools[1:] {
			add(counter{process: total.process, place: new(poolPlace(pools[:1]))}, workerReport...)
		}
		add(counter{process: total.process, place: new(externalPlace(true))}, "/threads/count/cumulative", "/threads/time/cumulative")
		if handoffs(total) != 0 {
			add(total, "/threads/count/spares")
		}
		for _, class := range classNames(total.process) {
			add(total.ofTasks(class), classReport...)
		}
		add(total, totalReport...)
		if r.overview {
			absent := found.absent // a platform without these still has a whole report
			add(counter{process: total.process, place: &place{level: levelProcess, label: "total"}}, collectorReport...)
			for _, name := range longestTasks(total) {
				add(total.ofTasks(name), nameReport...)
			}
			found.absent = absent
		}
	}
	worst := worstLocks(totals)
	if !r.overview {
		slices.Reverse(worst)
	}
	for _, ranked := range worst {
		lock := totals[ranked.total].ofLock(ranked.index)
		add(lock, lockReport...)
		if !r.overview || waiters(lock) > 0 {
			add(lock, "/locks/count/waiters")
		}
		if !r.overview {
			add(lock, "/locks/count/instances")
		}
	}
	found.absent = cmp.Or(unread(p.Others...), found.absent)
	found.stamp(p)
	return found, nil
}

// longestTasks returns the names of the tasks that took the most time, the longest first.
func longestTasks(total counter) []string {
	total.kind = kindNamed("/threads/time/cumulative")
	names, times := taskNames(total.process), map[string]int64{}
	for _, name := range names {
		times[name] = total.kind.read(total.ofTasks(name))
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(times[b], times[a]) })
	return names[:min(len(names), reportedNames)]
}

type rankedLock struct {
	total, index           int // of its locality's total, and of the lock in that
	idleCaused, wait, hold int64
}

// worstLocks returns the locks to report, the worst first.
func worstLocks(totals []counter) []rankedLock {
	var ranked []rankedLock
	for at, total := range totals {
		for i := range total.locks {
			l, one := &total.locks[i], total
			one.locks = total.locks[i : i+1]
			r := rankedLock{at, i, idleCaused(one), l.TotalWait(), l.Hold}
			if max(r.idleCaused, r.wait, l.Hold, l.Acquired, l.Contended, l.Waiters) > 0 {
				ranked = append(ranked, r)
			}
		}
	}
	slices.SortFunc(ranked, func(a, b rankedLock) int {
		return cmp.Or(cmp.Compare(b.idleCaused, a.idleCaused), cmp.Compare(b.wait, a.wait), cmp.Compare(b.hold, a.hold), a.total-b.total, a.index-b.index)
	})
	return ranked[:min(len(ranked), reportedNames)]
}
