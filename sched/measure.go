package sched

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/reading"
)

// Snapshot returns the counters of the runtime and its pools, with what the locks of the process
// have done since it was made. It needs no free worker and runs no task. After
// Close it returns the final figures.
func (rt *Runtime) Snapshot() *counters.Snapshot {
	rt.mustExist()
	return reading.Seal[counters.Snapshot](rt.head.entry.Read())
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
	pool := reading.Pool{Workers: workers, Untimed: !measure.Timing, Queued: rt.queuedOutside(), Suspended: rt.suspended.Load()}
	rt.spares.read(&pool)
	if rt.classed {
		rt.readClasses(&pool)
	}
	if rt.span != nil {
		work, longest := rt.span.Read()
		pool.Span = &reading.Span{Work: work, Length: longest.Length(), ByName: longest.Shares()}
	}
	return pool, now
}

func (rt *Runtime) readClasses(into *reading.Pool) {
	into.HeldBack = map[string]int64{}
	for _, c := range rt.classes {
		into.Classes = append(into.Classes, reading.ClassState{Name: c.name, Queued: c.queued(), Seats: c.seats.Load(), Limit: c.limit()})
		into.HeldBack[c.name] = c.heldBack.Load()
	}
	for _, w := range slices.Concat(rt.workers, rt.spares.list()) {
		if c := w.shownClass.Load(); c != nil {
			into.Classes[c.number].Queued += w.queued()
		}
	}
}

// sampleHeldBack books the interval before a look to each class that its limit keeps from an idle worker.
func (rt *Runtime) sampleHeldBack(interval time.Duration) {
	for _, c := range rt.classes {
		if c.restricted() && !rt.idle.AllBusy() && c.seats.Load() >= c.limit() && c.hasWork() {
			c.heldBack.Add(int64(interval))
		}
	}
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
