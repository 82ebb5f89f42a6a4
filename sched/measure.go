package sched

import (
	"math"
	"slices"
	"sync"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/account"
	"github.com/spindle/spindle/internal/clock"
	"github.com/spindle/spindle/internal/reading"
)

// Snapshot returns the runtime's counters, with what the locks of the process
// have done since it was made. It needs no free worker and runs no task. After
// Close it returns the final figures.
func (rt *Runtime) Snapshot() *counters.Snapshot {
	return (*counters.Snapshot)(reading.Seal(rt.entry.Read()))
}

func (rt *Runtime) read() (reading.Pool, int64) {
	workers, now := rt.ledger.Read()
	for i, w := range rt.workers {
		read := &workers[i]
		w.readCounts(read)
		if w.thread == nil {
			read.Unpinned = w.unpinned.Error()
			continue
		}
		used := w.thread.Time()
		read.CPU, read.CPUUser, read.CPUSystem = w.thread.CPU(), used.User, used.System
		turns := w.thread.Turns()
		read.Switches, read.CPUDelay, read.NoSchedstat = turns.Count, turns.Delay, turns.Missing
	}
	pool := reading.Pool{Workers: workers, Untimed: !account.Timing, Queued: rt.queuedOutside(), Suspended: rt.suspended.Load()}
	rt.spares.read(&pool)
	if rt.classed {
		pool.Classes = rt.readClasses()
	}
	if rt.span != nil {
		work, longest := rt.span.Read()
		pool.Span = &reading.Span{Work: work, Length: longest.Length(), ByName: longest.Shares()}
	}
	return pool, now
}

func (rt *Runtime) readClasses() []reading.ClassState {
	states := make([]reading.ClassState, len(rt.classes))
	for i, c := range rt.classes {
		states[i] = reading.ClassState{Name: c.name, Queued: c.queued()}
	}
	for _, w := range slices.Concat(rt.workers, rt.spares.list()) {
		if c := w.shownClass.Load(); c != nil {
			states[c.number].Queued += w.queued()
		}
	}
	for i, c := range rt.classes {
		states[i].Seats = c.seats.Load()
	}
	return states
}

// readCounts adds what the worker keeps outside its account.
func (w *worker) readCounts(into *reading.Worker) {
	into.StolenTo, into.StolenFrom, into.Wakeups = w.stolenTo.Load(), w.stolenFrom.Load(), w.wakeups.Load()
	into.Misses, into.Queued = w.misses.Load(), w.queued()
}

// dispatchCost measures what the worker loop spends on an untimed task, in
// nanoseconds. That is less than a reading of the clock, so it cannot be timed
// in place: this times a row of empty tasks on a worker that is never started.
var dispatchCost = sync.OnceValue(func() float64 {
	const tasks = dequeCapacity
	w := newWorker(new(Runtime), 0)
	w.class = &class{rt: w.rt}
	best := int64(math.MaxInt64)
	for range 8 {
		for range tasks {
			w.push(newJob(w, nil, func(*Task, int) {}, 0))
		}
		start := clock.Now()
		for j := w.deque.Pop(); j != nil; j = w.deque.Pop() {
			j.run(j, w)
			w.account.Finish()
		}
		best = min(best, clock.Now()-start-clock.ReadCost())
	}
	return float64(max(best, 0)) / tasks
})
