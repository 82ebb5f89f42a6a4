package engine

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/engine/fiber"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/clock"
)

// A goroutine that is locked to its thread pays a thread switch for each block and each
// collection, and some things are fatal on it. So by default a worker is pinned only while that is
// safe and pays. The monitor decides, and the worker follows between two tasks, by changing its carrier.

const (
	// firstCalm is how long a pool must have worked undisturbed to be pinned. It doubles with each lease that is lost.
	firstCalm   = int64(10 * time.Millisecond)
	longestCalm = int64(5 * time.Second)
	// Collections that come closer than this cost a locked thread over a hundredth of its time.
	frequentCollections = int64(50 * time.Millisecond)
	// maxLockedCarriers bounds the threads that one worker's blocked tasks keep to themselves.
	maxLockedCarriers = 8
)

// The reasons for which a worker that could be pinned is not.
var (
	errNotYet     = errors.New("its pool has not yet computed for long enough to gain from a pin")
	errBlocks     = errors.New("its pool's tasks block, which costs a locked thread more")
	errInjected   = errors.New("its pool gets work from goroutines, which wake a locked thread slowly")
	errCollects   = errors.New("the garbage collector runs often, which costs a locked thread more")
	errGoroutines = errors.New("other goroutines compute beside its pool, and need the CPUs too")
	errTooMany    = errors.New("too many of its blocked tasks hold threads of their own")
)

// PinHazard returns why no worker may be pinned unless the program asks for it, or nil.
var PinHazard = sync.OnceValue(func() error {
	if goruntime.Race {
		return errors.New("the race detector needs tasks on goroutines of their own")
	}
	if hazard := goruntime.PinHazard(); hazard != "" {
		return errors.New(hazard)
	}
	return nil
})

// A lease is one worker's pin.
type lease struct {
	mask     []int         // nil if it is never pinned
	tried    chan struct{} // holds a token once a carrier has tried to pin itself
	locked   bool          // its carrier is
	wanted   atomic.Bool   // the monitor writes it, and a carrier that the kernel has refused
	carriers atomic.Int32  // that are locked, with those of its detached tasks
	injected atomic.Int64  // times that it took work from outside
	thread   atomic.Pointer[machine.Thread]

	mu      sync.Mutex // guards the rest
	why     error      // it is not pinned
	refused error      // by the kernel; for good
	pinHistory
}

func (l *lease) shouldPin() bool { return l.wanted.Load() && l.carriers.Load() < maxLockedCarriers }

func (l *lease) wantsChange() bool {
	if l.locked {
		return !l.wanted.Load()
	}
	return l.shouldPin()
}

// goCarry starts a carrier, pinned if the lease says so.
func (w *Worker) goCarry() {
	l, carriers := &w.lease, &w.pool.runtime.carriers
	l.locked = l.shouldPin()
	if w.unpin(); !l.locked {
		carriers.Go(func() { w.carry(fiber.Carrier{}) })
		return
	}
	carriers.Add(1)
	l.carriers.Add(1)
	machine.Go(l.mask, func(thread *machine.Thread, refused error) (keepThread bool) {
		w.pinned(thread, refused)
		select {
		case l.tried <- struct{}{}:
		default:
		}
		return w.carry(fiber.Carrier{Locked: l.locked})
	}, func() {
		l.carriers.Add(-1)
		carriers.Done()
	})
}

func (w *Worker) pinned(thread *machine.Thread, refused error) {
	l := &w.lease
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.locked, l.refused = refused == nil, refused; refused != nil {
		l.wanted.Store(false)
		return
	}
	l.thread.Store(thread)
	if l.since = cmp.Or(l.since, clock.Now()); w.pool.leased {
		w.tell("pinned to CPU " + machine.FormatList(l.mask))
	}
}

// unpin gives the thread of the carrier before its whole mask back. A blocked task may keep it.
func (w *Worker) unpin() {
	l := &w.lease
	l.mu.Lock()
	defer l.mu.Unlock()
	thread := l.thread.Swap(nil)
	if thread == nil {
		return
	}
	thread.Unpin()
	if l.end(thread, clock.Now()); !l.locked {
		l.since = 0
		l.lost++
		w.tell("unpinned: " + cmp.Or(l.why, errTooMany).Error())
	}
}

func (w *Worker) tell(change string) {
	if p := w.pool; p.tellPin != nil {
		p.tellPin(fmt.Sprintf("worker-thread#%d, after %v: %s", w.Index, time.Duration(clock.Now()-p.runtime.began).Round(time.Millisecond), change))
	}
}

// leasing is what the monitor keeps about a pool's leases.
type leasing struct {
	granted         bool
	calm, calmSince int64
	blocks, injects int64
	collections     uint64
	collectedAt     int64
	blocky, crowded float64 // the share of the latest looks that found it so
}

// reviewLease grants or revokes the pins of a pool whose program has not asked for them.
func (p *Pool) reviewLease(now int64) {
	if !p.leased {
		return
	}
	s, working := &p.leasing, p.idle.Idle() < len(p.workers)
	why := p.disturbance(now)
	switch {
	case why == nil && s.granted:
		return
	case why == nil && working && s.calmSince != 0 && now-s.calmSince >= max(s.calm, firstCalm):
		if why = PinHazard(); why != nil {
			s.calm = 1<<63 - 1
		}
	case why == nil:
		if !working || s.calmSince == 0 {
			s.calmSince = now
		}
		return
	case s.calm > longestCalm:
		return // the hazard stays the reason
	case s.granted && now-s.calmSince > 100*s.calm:
		s.calm = firstCalm
	case s.granted:
		s.calm = min(2*max(s.calm, firstCalm), longestCalm)
	}
	s.granted, s.calmSince = why == nil, now
	for _, w := range p.workers {
		l := &w.lease
		l.mu.Lock()
		l.why = why
		l.wanted.Store(s.granted && l.refused == nil)
		l.mu.Unlock()
	}
}

// disturbance returns what has happened since the look before that a pin would have made slower.
func (p *Pool) disturbance(now int64) (why error) {
	s := &p.leasing
	if s.calm > longestCalm {
		return nil
	}
	blocks, injects, collections := p.seenBlocked.Load(), int64(0), goruntime.Collections()
	for _, w := range p.workers {
		injects += w.lease.injected.Load()
	}
	collecting := goruntime.Collecting()
	// Go's own locks and goroutines show up in a look now and then.
	if !collecting && collections == s.collections {
		s.blocky = movingShare(s.blocky, blocks > s.blocks)
		s.crowded = movingShare(s.crowded, goruntime.Computing() > max(len(p.workers), p.runtime.cpus-1))
	}
	switch {
	case collections > s.collections+1, collections > s.collections && now-s.collectedAt < frequentCollections:
		why = errCollects
	case s.blocky > 0.5:
		why = errBlocks
	case injects > s.injects+1:
		why = errInjected
	case s.crowded > 0.8: // our own timers fire along with the monitor's, in a quarter of the looks
		why = errGoroutines
	}
	if collections > s.collections {
		s.collectedAt = now
	}
	s.blocks, s.injects, s.collections = blocks, injects, collections
	return why
}

func movingShare(share float64, seen bool) float64 {
	if seen {
		return share*0.875 + 0.125
	}
	return share * 0.875
}
