// Package sleep lets idle workers sleep without losing a wake-up.
//
// A worker is busy, searching or asleep. The promise: work never sits in a queue
// while one worker is asleep and none is searching, except for the moment that
// it takes one of the steps below to finish.
//
// The steps. Each writes one thing and then reads another, with sequentially
// consistent atomics:
//
//	producer          publish work     then read the counts; if none searches, wake one
//	searcher → asleep leave the count  then look at every queue; if one has work, search on
//	searcher → busy   leave the count  then look at every queue; if one has work, act as its producer
//
// A waker counts the sleeper as searching before it runs, so a burst of work
// causes one wake-up, and each woken worker that finds more wakes the next.
//
// The argument. Take some work that stays queued, and the moment at which its
// producer read the counts.
//
//  1. None was searching, and one was asleep. The producer wakes it, and then
//     one is searching: case 2.
//  2. One was searching. It leaves the count after that moment, so after the work
//     was published, and its look then finds the work. It searches on, or it acts
//     as the producer at a later moment, with one more worker busy.
//  3. All were busy. None sleeps without first searching, which is case 2.
//
// Work that a worker moves from one queue to another is out of sight meanwhile,
// so the mover acts as its producer afterwards. A wake-up is a token, so
// one that comes before its sleeper blocks is kept.
//
// Swap the write and the read in any step and the promise fails
// (TestNoWakeUpIsLost).
package sleep

import (
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// The two counts share one word, so that a producer needs one load.
const (
	oneAsleep    = 1
	oneSearching = 1 << 16
	fallAsleep   = ^uint32(oneSearching-oneAsleep) + 1 // one less searching, one more asleep
)

// A Group is the workers of one runtime, at most 65,535 of them.
type Group struct {
	_      cpu.CacheLinePad
	counts atomic.Uint32 // the asleep half changes only under mu
	_      cpu.CacheLinePad

	mu     sync.Mutex
	asleep []Sleeper // the latest is woken first, while its cache is warm
}

// A Sleeper is one worker's place to sleep. Each Wake ends one Wait, even if it comes
// first, and no second Wake comes before that. Sleepers must be comparable.
type Sleeper interface {
	Wait()
	Wake()
}

type channel chan struct{}

func (c channel) Wait() { <-c }
func (c channel) Wake() { c <- struct{}{} }

// NewSleeper returns the Sleeper that works everywhere. Package park has the choice.
func NewSleeper() Sleeper { return make(channel, 1) }

// Notify is the producer's step. Call it after publishing work.
func (g *Group) Notify() {
	if g.needsWaking() {
		g.wakeOne()
	}
}

func (g *Group) needsWaking() bool { return g.counts.Load()-oneAsleep < oneSearching-oneAsleep }

func (g *Group) wakeOne() {
	g.mu.Lock()
	if !g.needsWaking() {
		g.mu.Unlock()
		return
	}
	s := g.rouse(len(g.asleep) - 1)
	g.mu.Unlock()
	s.Wake()
}

// NotifyIf is the producer's step for work that only some workers may take. It cannot
// leave that to a searcher, so it wakes the latest sleeper that fits, if there is one.
func (g *Group) NotifyIf(fits func(Sleeper) bool) {
	if g.Asleep() == 0 {
		return
	}
	g.mu.Lock()
	for i := len(g.asleep) - 1; i >= 0; i-- {
		if fits(g.asleep[i]) {
			woken := g.rouse(i)
			g.mu.Unlock()
			woken.Wake()
			return
		}
	}
	g.mu.Unlock()
}

// rouse counts a sleeper as searching. The caller holds mu.
func (g *Group) rouse(i int) Sleeper {
	s := g.asleep[i]
	g.asleep = slices.Delete(g.asleep, i, i+1)
	g.counts.Add(oneSearching - oneAsleep)
	return s
}

// BeginSearch moves a worker from busy to searching.
func (g *Group) BeginSearch() { g.counts.Add(oneSearching) }

// Searching returns how many workers are searching.
func (g *Group) Searching() int { return int(g.counts.Load() / oneSearching) }

// Asleep returns how many workers are asleep.
func (g *Group) Asleep() int { return int(g.counts.Load() % oneSearching) }

// Idle returns how many workers are searching or asleep.
func (g *Group) Idle() int {
	counts := g.counts.Load()
	return int(counts/oneSearching + counts%oneSearching)
}

// AllBusy reports whether no worker is searching or asleep.
func (g *Group) AllBusy() bool { return g.counts.Load() == 0 }

// EndSearch moves a worker from searching to busy. hasWork looks at every queue.
func (g *Group) EndSearch(hasWork func() bool) {
	g.counts.Add(^uint32(oneSearching - 1))
	if g.needsWaking() && hasWork() {
		g.wakeOne()
	}
}

// Sleep moves a worker from searching to asleep, and returns when it is
// searching again. hasWork looks at every queue. Sleep reports whether another
// goroutine woke the worker.
func (g *Group) Sleep(s Sleeper, hasWork func() bool) (woken bool) {
	g.mu.Lock()
	g.asleep = append(g.asleep, s)
	g.counts.Add(fallAsleep)
	g.mu.Unlock()
	if hasWork() && g.cancel(s) {
		return false
	}
	s.Wait()
	return true
}

// cancel fails if a waker has already taken s, whose token is then on its way.
func (g *Group) cancel(s Sleeper) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.asleep, s)
	if i >= 0 {
		g.rouse(i)
	}
	return i >= 0
}
