package engine

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine/backoff"
	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/engine/sleep"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/measure/timeline"
	"github.com/spindle/spindle/internal/snapshot"
)

// A PoolConfig describes a pool. It has been checked.
type PoolConfig struct {
	Name      string // of a named pool
	Workers   int
	Classes   []config.Class // the default one first, or none
	OnFailure func(error)
	Timeline  *timeline.Timeline

	NeverSpins, NeverSleeps bool          // an idle worker
	WakeUp                  time.Duration // what it costs to sleep and be woken, if known
	Tight                   bool          // one worker's spin is another's loss

	Masks    [][]int // the CPUs of each worker
	Circles  [][]int // the workers that share a core, a cache or a node
	Unpinned error   // why Masks is nil
	Leased   bool    // the program has not asked for the pins
	TellPin  func(change string)
}

// A Pool is a set of workers that steal from each other.
type Pool struct {
	// Fixed before the workers start.
	runtime     *Runtime
	workers     []*Worker
	classes     []*class // the default one first
	ranks       []share.Class
	classed     bool // the program has declared classes
	reserved    bool // the program has chosen the CPUs on which its work runs
	leased      bool
	neverSleeps bool
	maxSpinners int
	limits      backoff.Limits // of an idle worker's spin
	onFailure   func(error)
	tellPin     func(string)
	entry       *snapshot.Entry
	span        *span.Meter   // nil unless it was asked for
	watcher     sleep.Sleeper // nil outside a bubble
	giveBack    []func()      // the workers' probes
	stopped     atomic.Bool   // set once the runtime has drained

	idle       sleep.Group
	background scope
	callers    callers
	_          cpu.CacheLinePad
	ledger     measure.Ledger

	suspended, lockWaiters               atomic.Int64 // tasks, now
	handoffs, seenBlocked, detachedEnded atomic.Int64

	watching watching // these two are the monitor's
	leasing  leasing
}

// newPool starts nothing.
func newPool(rt *Runtime, c PoolConfig, measureSpan bool) *Pool {
	p := &Pool{
		runtime: rt, workers: make([]*Worker, c.Workers), onFailure: c.OnFailure, tellPin: c.TellPin,
		leased: c.Leased && c.Masks != nil && !rt.inBubble, reserved: c.Name != "" || c.Masks != nil && !c.Leased,
		neverSleeps: c.NeverSleeps && !rt.inBubble, // a bubble's clock would stand still
	}
	p.ledger.Now, p.watching.workers = clock.Now, make([]watched, c.Workers)
	if rt.cpus > 1 {
		p.maxSpinners = (min(rt.cpus, c.Workers) + 1) / 2
	}
	switch wakeUp := cmp.Or(int64(c.WakeUp), searchFor); {
	case c.NeverSpins:
	case c.Tight || c.Workers > rt.cpus:
		p.limits = backoff.Tight(wakeUp)
	default:
		p.limits = backoff.Roomy(wakeUp)
	}
	for i := range p.workers {
		p.workers[i] = p.newWorker(i, c)
	}
	for _, circle := range c.Circles {
		group := make([]*Worker, len(circle))
		for i, index := range circle {
			group[i] = p.workers[index]
			group[i].near = append(group[i].near, group)
		}
	}
	for _, w := range p.workers {
		w.near = append(w.near, p.workers)
	}
	p.makeClasses(c.Classes)
	p.background.init(context.Background(), p, tags{class: p.classes[0]}, goruntime.Labels{})
	if measureSpan {
		p.span = span.NewMeter()
	}
	if rt.inBubble {
		p.watcher = sleep.NewSleeper()
	}
	return p
}

func (p *Pool) newWorker(index int, c PoolConfig) *Worker {
	w := &Worker{pool: p, Idle: &p.idle, Index: index}
	w.idling.sleeper = sleep.NewSleeper()
	w.Deque.Init(dequeCapacity)
	probe, giveBack := measure.NewProbe()
	w.probe, p.giveBack = probe, append(p.giveBack, giveBack)
	w.account.Open(&p.ledger, dispatchCost(), probe)
	w.account.Trace(c.Timeline.Worker(index))
	if w.lease.why = c.Unpinned; c.Masks != nil {
		w.lease.mask = c.Masks[index]
		if w.lease.wanted.Store(!c.Leased); c.Leased {
			w.lease.why = errNotYet
		}
	}
	return w
}

// start returns when each worker that is to be pinned knows whether it is.
func (p *Pool) start() {
	for _, w := range p.workers {
		now, pins := clock.Now(), w.lease.shouldPin()
		w.account.Enter(measure.Scheduling, now)
		if w.lease.tried = make(chan struct{}, 1); pins {
			w.lease.since = now
		}
		if w.start(); pins {
			<-w.lease.tried
		}
	}
	if p.watcher != nil {
		p.runtime.carriers.Go(p.watchInBubble)
	}
	if p.span != nil {
		p.span.Start()
	}
	p.entry.Publish(p.read)
}

// Workers returns their number.
func (p *Pool) Workers() int { return len(p.workers) }

// Runtime returns the one that the pool belongs to.
func (p *Pool) Runtime() *Runtime { return p.runtime }

// CalledFromTask reports whether the caller is one of the pool's tasks, and not in Blocking or a Group.
func (p *Pool) CalledFromTask() bool {
	r := Caller()
	return r != nil && r.pool == p && r.holds.Load() == nil && !r.omitted
}

func (p *Pool) wake(sleeper sleep.Sleeper) {
	p.idle.NotifyIf(func(s sleep.Sleeper) bool { return s == sleeper })
}
