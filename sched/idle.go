package sched

import (
	"time"

	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
)

const (
	// searchFor is about what waking a locked thread costs.
	searchFor = int64(50 * time.Microsecond)
	lookEvery = int64(200 * time.Nanosecond)
	// lookAfterMiss is longer, for each look at a busy queue costs its owner a
	// cache miss.
	lookAfterMiss = int64(10 * time.Microsecond)
)

// search spins and sleeps until there is work, or the runtime has stopped.
// Package sleep gives the protocol and why it loses no wake-up.
func (w *worker) search() work {
	rt, since, stolen := w.rt, clock.Now(), w.stolenTo.Load()
	w.account.Enter(measure.Spinning, since)
	// A goroutine that this worker has just woken waits for this worker's P.
	maySpin := !w.returnCredits()
	rt.idle.BeginSearch()
	defer rt.spares.watch()
	if rt.confines {
		w.countIdle(+1)
		defer w.relay()
	}
	defer rt.idle.EndSearch(rt.hasWork)
	for !rt.stopped.Load() {
		var patience int64
		if maySpin && rt.idle.Searching() <= rt.maxSpinners {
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
			w.pace.gaps.Add(now - since)
			w.pace.stole = w.stolenTo.Load() != stolen
			return found
		}
		w.sleep()
		maySpin = true
	}
	return work{}
}

// searchAsSpare stays outside the sleep protocol: where a worker would sleep, a
// spare ends.
func (w *worker) searchAsSpare() work {
	w.account.Enter(measure.Spinning, clock.Now())
	w.returnCredits()
	var patience int64
	if w.rt.maxSpinners > 0 && w.rt.spares.live.Load() <= int64(len(w.rt.workers)) {
		patience = searchFor // whatever the mode, since another spare would take milliseconds to start
	}
	found := w.spinForWork(patience)
	if !found.any() {
		w.rt.spares.retire(w)
	}
	w.account.Enter(measure.Scheduling, clock.Now())
	return found
}

// spinForWork looks until it has seen no work for a time, and at least once.
func (w *worker) spinForWork(patience int64) work {
	for deadline := clock.Now() + patience; ; {
		found, missed := w.lookAround()
		switch {
		case found.any() || patience == 0 || w.rt.stopped.Load():
			return found
		case missed:
			deadline = spin.For(lookAfterMiss) + patience
		case spin.For(lookEvery) > deadline:
			return work{}
		}
	}
}

// tidy prepares for a long time without work.
func (w *worker) tidy() {
	w.enter(nil)
	w.rt.stuck.tend()
	if w.pace.gaps.Rare(int64(firstLook)) {
		w.rt.spares.rest()
	}
	w.deque.Trim()
	for _, s := range w.stores {
		s.trim()
	}
}

func (w *worker) sleep() {
	w.account.Enter(measure.Parked, clock.Now())
	if w.rt.idle.Sleep(w.sleeper, w.hasWork) {
		w.wakeups.Inc()
	}
	w.account.Enter(measure.Spinning, clock.Now())
}
