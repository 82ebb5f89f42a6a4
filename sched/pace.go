package sched

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine/backoff"
)

// An IdleMode says how a worker waits for work.
type IdleMode string

const (
	// IdleAdaptive is the default. A worker spins for up to 200 µs while work has lately
	// come back that soon, and otherwise goes to sleep almost at once.
	IdleAdaptive IdleMode = "adaptive"
	// IdleSpin keeps idle workers spinning, which costs a CPU each and saves the time to
	// wake them. At most GOMAXPROCS-1 do so, which leaves room for other goroutines.
	IdleSpin IdleMode = "spin"
	// IdleSleep puts a worker to sleep as soon as it finds no work.
	IdleSleep IdleMode = "sleep"
)

// Idle sets how workers wait for work.
func Idle(mode IdleMode) Option {
	return option(func(c *setup) error {
		c.Idle = string(mode)
		return inOption("Idle", config.CheckIdle(c.Idle))
	})
}

// yieldEvery is how long a worker that spins without end keeps the last P from others.
const yieldEvery = int64(500 * time.Microsecond)

// endlessSpinners counts the workers of the whole process that spin without end.
var endlessSpinners atomic.Int32

// spinLimits returns the bounds of an idle worker's spin.
func (rt *Runtime) spinLimits() backoff.Limits {
	c := &rt.config
	switch wakeUp := cmp.Or(int64(c.IdleSpin), searchFor); {
	case IdleMode(c.Idle) == IdleSleep:
		return backoff.Limits{}
	case len(rt.workers) > rt.cpus, c.placing.plan != nil && c.placing.plan.Tight:
		return backoff.Tight(wakeUp)
	default:
		return backoff.Roomy(wakeUp)
	}
}

// A pace is what a worker has learnt of the gaps in its work.
type pace struct {
	gaps  backoff.Gaps
	stole bool // the latest gap ended with another worker's task
}

// patience returns how long the worker may spin without seeing work.
func (w *worker) patience() int64 {
	limits := w.rt.limits
	// Work from a goroutine cannot come while this spin keeps that from the last P. The
	// gaps would then grow with the spins, and the spins with the gaps.
	if !w.pace.stole && w.rt.holdsEveryP() {
		limits.Most = limits.Usual
	}
	return w.pace.gaps.Spin(limits)
}

func (rt *Runtime) holdsEveryP() bool {
	awake := 0
	for _, pool := range rt.members {
		awake += len(pool.workers) - pool.idle.Asleep()
	}
	return awake >= rt.cpus
}

// spinWithoutEnd stands in for a sleep under IdleSpin. It returns no work if the runtime
// has stopped, or at once if the worker must sleep after all.
func (w *worker) spinWithoutEnd(wokeGoroutine bool) work {
	rt := w.rt
	if IdleMode(rt.config.Idle) != IdleSpin || rt.inBubble { // a bubble's clock would stand still
		return work{}
	}
	defer endlessSpinners.Add(-1)
	if int(endlessSpinners.Add(1)) >= rt.cpus {
		return work{}
	}
	for yield := wokeGoroutine; !rt.stopped.Load(); yield = rt.holdsEveryP() {
		if yield {
			runtime.Gosched()
		}
		if found := w.spinForWork(yieldEvery); found.any() {
			return found
		}
		w.admitOthers()
	}
	return work{}
}
