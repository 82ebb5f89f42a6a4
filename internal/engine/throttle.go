package engine

import (
	"time"

	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
)

// A worker holds back new tasks for at most throttleFor at a time.
const (
	throttleFor = int64(10 * time.Millisecond)
	throttleNap = 100 * time.Microsecond
)

// throttle keeps a worker whose task has just joined a convoy at a lock from starting another,
// which would most likely join it too and take one more stack. The worker stays outside the sleep
// protocol, and polls.
func (w *Worker) throttle() {
	p, lock := w.pool, w.blocking.convoy
	w.blocking.convoy = nil
	start := clock.Now()
	now := start
	for w.class != nil && w.resumable.len() == 0 && p.crowded(p.lockWaiters.Load()) && now-start < throttleFor && lock.Progressing(now) && !w.turnAway(now) {
		w.returnCredits()
		if now-start < searchFor {
			w.account.Enter(measure.Spinning, now)
			now = spin.For(lookEvery)
		} else {
			w.account.Enter(measure.Parked, now)
			time.Sleep(throttleNap)
			now = clock.Now()
		}
	}
	w.account.Enter(measure.Scheduling, now)
}

// crowded reports whether enough tasks wait for locks to keep all workers fed.
func (p *Pool) crowded(lockWaiters int64) bool {
	// In a bubble, the naps might never end.
	return lockWaiters >= int64(16+4*len(p.workers)) && !p.runtime.inBubble
}
