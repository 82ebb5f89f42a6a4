package engine

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/spindle/spindle/internal/engine/fifo"
	"github.com/spindle/spindle/internal/engine/share"
)

// A worker needs a permit of a class to run its tasks, and a class has as many as its cap. The
// worker keeps the permit from task to task, so the cap costs a task nothing. A task that is
// detached takes the permit along.
//
// Ordering: a producer queues a task and then looks for a free permit, as does a worker on its
// way to sleep; whoever frees a permit then looks for a task.

// shownClasses is what others see of a worker's classes.
type shownClasses struct {
	shownClass atomic.Pointer[class] // the one that it is in; nil in a pool without classes
	handed     atomic.Uint64         // the classes of which others have left it a permit
}

// isIn reports whether w's deque is c's. Anyone may call it.
func (w *Worker) isIn(c *class) bool { return !w.pool.classed || w.shownClass.Load() == c }

func (c *class) hasPermit() bool { return c.cap == 0 || c.permits.Load() < c.cap }

func (c *class) takePermit() bool {
	for {
		taken := c.permits.Load()
		if c.cap > 0 && taken >= c.cap {
			return false
		}
		if c.permits.CompareAndSwap(taken, taken+1) {
			return true
		}
	}
}

// freePermit ends the use of a permit by w or, if that is nil, by a detached task.
func (c *class) freePermit(w *Worker) {
	switch heir, bit := c.heirOf(w), share.Only(c.number); {
	case heir == nil || share.Set(heir.handed.Or(uint64(bit)))&bit != 0:
		c.vacate()
	case heir.needsPermit(c):
		heir.wake()
	default: // it has found another meanwhile
		heir.returnHanded(bit)
	}
}

func (c *class) vacate() {
	if c.permits.Add(-1); c.cap == 0 {
		return
	}
	for w := range c.claimants { // each may have seen the class full just before
		w.wake()
	}
	if c.hasWork() {
		c.notify()
	}
}

func (w *Worker) takeHanded(among share.Set) share.Set {
	if share.Set(w.handed.Load())&among == 0 {
		return 0
	}
	return share.Set(w.handed.And(^uint64(among))) & among
}

// returnHanded frees permits that w was handed and will not use soon. Anyone may call it.
func (w *Worker) returnHanded(among share.Set) {
	for number := range w.takeHanded(among).All() {
		w.pool.classes[number].vacate()
	}
}

// heirOf returns the worker to hand w's permit to, or nil. A class that stays full would never
// let a claimant in otherwise.
func (c *class) heirOf(w *Worker) *Worker {
	if c.hasPermit() {
		return nil
	}
	for other := range c.claimants {
		if other != w && !share.Set(other.handed.Load()).Has(c.number) {
			return other
		}
	}
	return nil
}

// claimants yields the workers that need a permit for a task that no other can run, from a random one on.
func (c *class) claimants(yield func(*Worker) bool) {
	if c.homes == nil {
		return
	}
	workers, start := c.pool.workers, int(rand.Uint32()>>2)
	for i := range workers {
		if w := workers[(start+i)%len(workers)]; w.needsPermit(c) && !yield(w) {
			return
		}
	}
}

func (w *Worker) needsPermit(c *class) bool { return !w.isIn(c) && c.homes[w.Index].len() > 0 }

func (w *Worker) wake() {
	w.pool.wake(w.idling.sleeper)
	w.pool.alertWatcher()
}

// returnPermit frees that of a detached task, if it has one.
func (r *Runner) returnPermit() {
	if r.permit != nil {
		r.permit.freePermit(nil)
	}
}

// awaitPermit gets it back. The task queues as a suspended one would, and the worker that finds it passes on its own.
func (r *Runner) awaitPermit() {
	if c := r.permit; c != nil && !c.takePermit() {
		r.queueForPermit(&c.resumableOn(r.left).ready)
	}
}

func (r *Runner) queueForPermit(q *fifo.Queue[*Runner]) {
	r.granted = make(chan struct{})
	r.queueIn(q)
	<-r.granted
	r.granted = nil
}

func (w *Worker) grantPermit(r *Runner) {
	w.passPermit()
	close(r.granted)
}
