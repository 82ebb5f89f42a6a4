package engine

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/engine/backoff"
	"github.com/spindle/spindle/internal/engine/sleep"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
)

const (
	// searchFor is about what waking a thread costs.
	searchFor = int64(50 * time.Microsecond)
	lookEvery = int64(200 * time.Nanosecond)
	// lookAfterMiss is longer, for each look at a busy queue costs its owner a cache miss.
	lookAfterMiss = int64(10 * time.Microsecond)
	// yieldEvery is how long a worker that spins without end keeps the last P from others.
	yieldEvery = int64(500 * time.Microsecond)
)

// idling is what a worker has learnt of the gaps in its work.
type idling struct {
	sleeper   sleep.Sleeper
	gaps      backoff.Gaps
	steals    int
	gathered  int64 // when it last found a few tasks from outside waiting
	afterWait bool  // a task has been suspended since the latest search
	stole     bool  // the latest gap ended with another worker's task
}

// search spins and sleeps until there is work, or the pool has stopped.
// Package sleep gives the protocol and why it loses no wake-up.
func (w *Worker) search() work {
	p, r, since, steals := w.pool, w.runner.Load(), clock.Now(), w.idling.steals
	r.releaseHandle()
	r.label.Store(nil)
	dropProfile()
	w.account.Enter(measure.Spinning, since)
	w.probe.Follow(goruntime.Goroutine{})
	// A goroutine that this worker has started or woken waits for this worker's P. A task from outside
	// any Run has often woken one, and a task that waits has often started one.
	answered := (w.idling.afterWait || w.label != nil && w.label.scope.isBackground()) && !w.lease.locked
	w.idling.afterWait = false
	maySpin := !w.returnCredits()
	w.Idle.BeginSearch()
	defer w.endSearch()
	if w.countIdle(+1); answered && maySpin {
		runtime.Gosched()
	}
	for !p.stopped.Load() {
		var patience int64
		if maySpin && w.Idle.Searching() <= p.maxSpinners {
			patience = w.patience()
		}
		found := w.spinForWork(patience)
		if !found.any() {
			w.tidy()
			found = w.spinWithoutEnd(!maySpin)
		}
		if found.any() {
			now := clock.Now()
			w.account.Enter(measure.Scheduling, now)
			w.idling.gaps.Add(now - since)
			w.idling.stole = w.idling.steals != steals
			return found
		}
		w.sleep()
		maySpin = true
	}
	return work{}
}

func (w *Worker) endSearch() {
	w.Idle.EndSearch(w.pool.hasWork)
	w.countIdle(-1)
	w.probe.Follow(w.runner.Load().self)
	w.pool.runtime.monitor.wake()
}

// patience returns how long the worker may spin without seeing work.
func (w *Worker) patience() int64 {
	limits := w.pool.limits
	// Work from a goroutine cannot come while this spin keeps that from the last P. The
	// gaps would then grow with the spins, and the spins with the gaps.
	if !w.idling.stole && w.pool.runtime.holdsEveryP() {
		limits.Most = limits.Usual
	}
	return w.idling.gaps.Spin(limits)
}

// spinForWork looks until it has seen no work for a time, and at least once.
func (w *Worker) spinForWork(patience int64) work {
	for deadline := clock.Now() + patience; ; {
		found, missed := w.lookAround()
		switch {
		case found.any() || patience == 0 || w.pool.stopped.Load():
			return found
		case missed:
			deadline = spin.For(lookAfterMiss) + patience
		case spin.For(lookEvery) > deadline:
			return work{}
		}
	}
}

// endlessSpinners counts the workers of the whole process that spin without end.
var endlessSpinners atomic.Int32

// spinWithoutEnd stands in for a sleep where the program asks for that. It returns no work if
// the pool has stopped, or at once if the worker must sleep after all.
func (w *Worker) spinWithoutEnd(wokeGoroutine bool) work {
	p, rt := w.pool, w.pool.runtime
	if !p.neverSleeps {
		return work{}
	}
	defer endlessSpinners.Add(-1)
	if int(endlessSpinners.Add(1)) >= rt.cpus {
		return work{}
	}
	for yield := wokeGoroutine; !p.stopped.Load(); yield = rt.holdsEveryP() {
		if yield {
			runtime.Gosched()
		}
		if found := w.spinForWork(yieldEvery); found.any() {
			return found
		}
		w.admitOthers()
	}
	return work{}
}

// tidy prepares for a long time without work.
func (w *Worker) tidy() {
	w.forgetLabel()
	w.Deque.Trim()
	for _, s := range w.Stores.All {
		s.Trim()
	}
}

func (w *Worker) sleep() {
	w.account.Enter(measure.Parked, clock.Now())
	if w.Idle.Sleep(w.idling.sleeper, w.hasWork) {
		w.account.Wakeups.Inc()
	}
	w.account.Enter(measure.Spinning, clock.Now())
}
