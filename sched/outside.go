package sched

import (
	"runtime"
	"sync/atomic"

	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure/clock"
)

// maxPasses is the most calls that go without spinning after a spin in vain.
const maxPasses = 256

// callers is what a runtime has learnt of the goroutines that call Run. Any of them
// writes it, in no order: it is only a hint.
type callers struct {
	returnedAt atomic.Int64
	passes     atomic.Int32 // how many more calls do not spin
	penalty    atomic.Int32 // what passes was last set to
}

// runFromOutside runs a scope for a goroutine that is no task.
//
// Waking a thread costs many times a short Run. So while short Runs follow each
// other, the caller spins as the worker does, and neither has to be woken.
func (rt *Runtime) runFromOutside(s *scope, root func(*Task)) {
	c, asleep := &rt.callers, rt.idle.Searching() == 0
	s.base.submit(root)
	if rt.cpus > 1 && rt.limits.Most > 0 && !rt.inBubble && c.shouldSpin() {
		if asleep {
			runtime.Gosched() // the woken worker is next in line for this goroutine's P
		}
		c.spun(rt.spinUntilEnded(s))
	}
	s.ended.Await()
	c.returnedAt.Store(clock.Now())
}

func (c *callers) shouldSpin() bool {
	if c.passes.Load() > 0 {
		c.passes.Add(-1)
		return false
	}
	return clock.Now()-c.returnedAt.Load() < searchFor
}

func (c *callers) spun(enough bool) {
	switch penalty := c.penalty.Load(); {
	case !enough:
		penalty = min(2*penalty+1, maxPasses)
		c.penalty.Store(penalty)
		c.passes.Store(penalty)
	case penalty > 0:
		c.penalty.Store(penalty - 1)
	}
}

// spinUntilEnded gives up after a while, and at once if a worker needs the CPU.
func (rt *Runtime) spinUntilEnded(s *scope) (ended bool) {
	for deadline := clock.Now() + searchFor; !s.ended.IsSet(); {
		if rt.holdsEveryP() || spin.For(lookEvery/4) > deadline {
			return false
		}
	}
	return true
}
