package sched

import (
	"time"

	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
)

// A worker holds back new tasks for at most holdBackFor at a time.
const (
	holdBackFor = int64(10 * time.Millisecond)
	holdBackNap = 100 * time.Microsecond
)

// holdBack keeps a worker whose task has just joined a crowd at a lock from
// starting another, which would most likely join it too and take one more stack.
// The worker stays outside the sleep protocol, and polls.
func (w *worker) holdBack() {
	rt, lock := w.rt, w.crowdedLock
	w.crowdedLock = nil
	start := clock.Now()
	now := start
	for w.resumable.len() == 0 && rt.crowded() && now-start < holdBackFor && lock.Progressing(now) && !w.turnAway(now) {
		w.returnCredits()
		if now-start < searchFor {
			w.account.Enter(measure.Spinning, now)
			now = spin.For(lookEvery)
		} else {
			w.account.Enter(measure.Parked, now)
			time.Sleep(holdBackNap)
			now = clock.Now()
		}
	}
	w.account.Enter(measure.Scheduling, now)
}

// crowded reports whether enough tasks wait for locks to keep all workers fed.
func (rt *Runtime) crowded() bool {
	// In a bubble, the naps of holdBack might never end.
	return rt.ledger.Waiting() >= 16+4*len(rt.workers) && !rt.inBubble
}
