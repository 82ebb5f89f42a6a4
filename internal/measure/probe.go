package measure

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/measure/clock"
)

const (
	// The time to a probe is exponential, so that no rhythm of the program can keep
	// step with it, but bounded, so that no long hold escapes.
	meanProbeDelay = 5 * time.Millisecond
	maxProbeDelay  = 10 * time.Millisecond
	// probeOverdue is when a probe is given up: a timer that was made in a
	// testing/synctest bubble may never fire.
	probeOverdue = int64(50 * time.Millisecond)
)

// A probe is a timer that samples, at one instant, every lock whose holds are going
// untimed. It does not touch them: each lock's next operation sees that it has
// fired, and if that is an unlock, the lock was held. No timer runs while no lock
// skips holds.
type probe struct {
	armedAt int64
	firedAt atomic.Int64 // 0 until then
}

// Every Lock and Unlock reads this line, and it is written twice for each probe.
var probes struct {
	_           cpu.CacheLinePad
	latestFired atomic.Int64
	pending     atomic.Pointer[probe]
	_           cpu.CacheLinePad
}

// nextProbe returns a probe that will change latestFired from what the caller has
// read before, or has done so.
func nextProbe(now int64) *probe {
	for {
		p := probes.pending.Load()
		if p != nil && p.firedAt.Load() == 0 && now-p.armedAt < probeOverdue {
			return p
		}
		if next := (&probe{armedAt: now}); probes.pending.CompareAndSwap(p, next) {
			time.AfterFunc(min(time.Duration(rand.ExpFloat64()*float64(meanProbeDelay)), maxProbeDelay), next.fire)
			return next
		}
	}
}

func (p *probe) fire() {
	now := clock.Now()
	p.firedAt.Store(now)
	probes.latestFired.Store(now)
}
