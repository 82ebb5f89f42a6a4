package engine

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
)

// The monitor's pauses.
const (
	confirmAfter = 100 * time.Microsecond // a worker has been seen blocked
	firstPause   = time.Millisecond       // doubles while workers are busy and none blocks
	longestPause = 10 * time.Millisecond
	dozePause    = 100 * time.Millisecond // no worker is busy
	// restAfter is how long all runtimes must have been without work for sampling to stop.
	restAfter = int64(time.Second)
)

// A monitor is one goroutine that does for all runtimes what no worker can: it takes workers from
// blocked tasks, grants and revokes pins, and reports tasks that are stuck.
//
// While it has a timer set, Go reports no deadlock. So it rests, without one, when the runtimes
// have no work or nothing in the process can run.
//
// Ordering: a worker leaves the idle counts, then reads dozing; the monitor sets dozing, then
// reads the counts. So it looks often whenever a worker is busy.
type monitor struct {
	dozing atomic.Bool
	poke   chan struct{} // nil in a bubble

	mu       sync.Mutex // guards the rest, and is held during each look
	runtimes []*Runtime
	ended    chan struct{} // by the current goroutine, if there is one

	pause      time.Duration
	lastWork   int64 // when a runtime last had any
	quietSince int64 // since when no task has been seen to compute
	nextSleep  int64 // when to ask whether all are asleep
}

var processMonitor = monitor{poke: make(chan struct{}, 1)}

func (m *monitor) add(rt *Runtime) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.runtimes = append(m.runtimes, rt); m.ended == nil {
		m.ended = make(chan struct{})
		go m.run(m.ended)
	}
	m.dozing.Store(true)
	m.wake()
}

// remove returns when the monitor has let go of rt, and has ended if that was the last.
func (m *monitor) remove(rt *Runtime) {
	m.mu.Lock()
	m.runtimes = slices.DeleteFunc(m.runtimes, func(other *Runtime) bool { return other == rt })
	ended, last := m.ended, len(m.runtimes) == 0
	m.mu.Unlock()
	for m.dozing.Store(true); last; {
		m.wake()
		select {
		case <-ended:
			return
		case <-time.After(longestPause): // another runtime may have started meanwhile
			m.mu.Lock()
			last = len(m.runtimes) == 0
			m.mu.Unlock()
		}
	}
}

// wake is called by whoever has begun to work.
func (m *monitor) wake() {
	if m.dozing.Load() && m.dozing.Swap(false) {
		select {
		case m.poke <- struct{}{}:
		default:
		}
	}
}

func (m *monitor) run(ended chan struct{}) {
	defer close(ended)
	dropProfile()
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for poked := true; ; {
		pause, goOn := m.look(poked)
		if !goOn {
			return
		}
		if timer.Stop(); pause > 0 {
			timer.Reset(pause)
		}
		select {
		case <-m.poke:
			poked = true
		case <-timer.C:
			poked = false
		}
	}
}

// look returns the time until the next look, which is 0 for a rest.
func (m *monitor) look(poked bool) (pause time.Duration, goOn bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.runtimes) == 0 {
		goruntime.Sample(false)
		m.ended = nil
		return 0, false
	}
	m.dozing.Store(true)
	var seen sight
	var survey goruntime.Survey
	now := clock.Now()
	pause = dozePause
	// Only then is Go's count a sure sign of life: it includes a P that was woken along with this goroutine.
	everyPWanted := now >= m.nextSleep && goruntime.Computing() >= runtime.GOMAXPROCS(0)
	for _, rt := range m.runtimes {
		for _, p := range rt.pools {
			p.watch(&seen, &survey, now)
			p.reviewLease(now)
			p.ledger.Settle()
		}
		pause = min(pause, rt.stuck.tend(now), rt.closeIfUnused(now))
		seen.open = seen.open || rt.HasWork()
	}
	if poked || seen.open {
		m.lastWork = now
	}
	if poked || seen.computing {
		m.quietSince = now
	}
	if poked || seen.computing || everyPWanted {
		m.nextSleep = now + 2*int64(dozePause)
	}
	if now-m.lastWork > restAfter || seen.open && now >= m.nextSleep && m.allAsleep(now) {
		goruntime.Sample(false)
		return 0, true
	}
	if goruntime.Sample(measure.Timing); !seen.busy && !poked {
		return pause, true
	}
	m.dozing.Store(false)
	if m.pause = min(2*m.pause, longestPause); seen.suspect || seen.taken || m.pause == 0 {
		m.pause = firstPause
	}
	if seen.suspect {
		return confirmAfter, true
	}
	return min(pause, m.pause), true
}

// allAsleep reports whether nothing can run any more, and all has been said about that.
func (m *monitor) allAsleep(now int64) bool {
	m.nextSleep = now + min(now-m.quietSince, 2*restAfter)
	defer goruntime.HideSampler()()
	if !goruntime.AllAsleep() {
		return false
	}
	told := true
	for _, rt := range m.runtimes {
		told = rt.stuck.tellDeadlock(time.Duration(now-m.quietSince)) && told
	}
	// Should a signal wake the program after all, only a worker that leaves the idle counts can wake the monitor.
	for _, rt := range m.runtimes {
		for _, p := range rt.pools {
			told = told && p.detachAll()
		}
	}
	return told
}
