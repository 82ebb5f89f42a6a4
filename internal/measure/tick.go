package measure

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/measure/clock"
)

const (
	tickAfter = 5 * time.Millisecond
	// LatestTick is how long a tick can take when every CPU is busy: its timer
	// then waits for Go's preemption, which comes every 10 to 20 ms.
	LatestTick = int64(25 * time.Millisecond)
)

// A tick is a clock that costs one load. It ends a run of skipped events that is
// taking long, so that a change from short events to long ones is soon noticed.
// No timer runs while nobody skips.
var tick struct {
	_       cpu.CacheLinePad
	latest  atomic.Int64 // the timer writes it
	armedAt atomic.Int64 // if later than latest, a timer is pending
	_       cpu.CacheLinePad
}

// Tick returns the time of the latest tick.
func Tick() int64 { return tick.latest.Load() }

// ArmTick returns Tick, and makes sure that it changes in a few milliseconds.
func ArmTick(now int64) int64 {
	latest, armedAt := Tick(), tick.armedAt.Load()
	// A timer that was made in a testing/synctest bubble may never fire.
	pending := armedAt > latest && now-armedAt < LatestTick
	if !pending && tick.armedAt.CompareAndSwap(armedAt, max(now, latest+1)) {
		time.AfterFunc(tickAfter, func() { tick.latest.Store(clock.Now()) })
	}
	return latest
}
