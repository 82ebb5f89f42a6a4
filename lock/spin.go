package lock

import (
	"runtime"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/wait"
)

// Times in nanoseconds. bench/locks measures their effect.
const (
	firstPause = int64(400 * time.Nanosecond)
	maxPause   = int64(8 * time.Microsecond)

	spinLimit      = int64(50 * time.Microsecond) // about what it costs to sleep and be woken
	briefSpinLimit = int64(2 * time.Microsecond)  // when the holds are longer than that

	// Moving a lock and its data to another CPU takes about this long, so callers
	// that come back for it sooner go faster by turns than side by side.
	migration = int64(400 * time.Nanosecond)
	// A caller that collides this soon after another has got in is one of those.
	collidesAgain = int64(1500 * time.Nanosecond)
)

var multicore = runtime.NumCPU() > 1

// A backoff is how a lock's waiters spin: with pauses that double while the lock
// changes hands, since each look slows its holder.
type backoff struct {
	latestWin relaxed.Int64 // when a waiter last got the lock; a hint, so writes may race
}

// An attempt is what came of one try for a lock.
type attempt uint8

const (
	busy     attempt = iota
	taken            // the caller has the lock
	hopeless         // only the queue leads to it
)

// spin tries for a lock for as long as that beats sleeping, or for limit at most.
func (b *backoff) spin(meter *measure.Meter, caller wait.Task, now, limit int64, try func() attempt) (acquired bool) {
	switch {
	case !multicore, caller == nil && !goruntime.CanSpin():
		return false
	case caller != nil:
		if !caller.BeginSpin(meter.Row(), now) {
			return false
		}
		defer func() { caller.EndSpin(now) }()
	}
	if meter.TypicalHold() > spinLimit {
		limit = min(limit, briefSpinLimit)
	}
	start, holds, byTurns := now, meter.Holds(), now-b.latestWin.Load() < collidesAgain
	for pause := firstPause; ; {
		before, holdsBefore := now, holds
		now, holds = spin.For(pause), meter.Holds()
		if holds != holdsBefore {
			pause = min(2*pause, maxPause)
		}
		if byTurns && (holds-holdsBefore)*migration > now-before {
			if now-start < spinLimit {
				continue
			}
			start, pause, byTurns = now, firstPause, false // it is the caller's turn
		}
		if result := try(); result != busy || now-start > limit {
			return result == taken
		}
	}
}
