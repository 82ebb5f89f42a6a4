package sched

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/engine/sleep"
)

// A worker needs a seat in a class to run its tasks, and a class has as many seats as
// its cap. The worker keeps the seat from task to task, so the cap costs a task nothing.
//
// Ordering: a producer queues a task and then looks for a free seat, as does a worker
// on its way to sleep; whoever frees a seat then looks for a task.

// seating is what other workers see of a worker's classes.
type seating struct {
	shownClass atomic.Pointer[class] // the one that it is in; nil in a runtime without classes
	unseated   atomic.Pointer[class] // its task waits to get its seat there back
	handed     atomic.Uint64         // the classes in which others have left it a seat
	seatFreed  chan struct{}         // holds a token once that task should try again
}

func (c *class) hasSeat() bool { return c.cap == 0 || c.seats.Load() < c.cap }

// takeSeat reports whether w, which has no seat in c, has got one.
func (w *worker) takeSeat(c *class) bool {
	if w.takeHanded(share.Only(c.number)) != 0 {
		return true
	}
	for {
		taken := c.seats.Load()
		if c.cap > 0 && taken >= c.cap {
			return false
		}
		if c.seats.CompareAndSwap(taken, taken+1) {
			return true
		}
	}
}

// freeSeat ends w's use of its seat.
func (c *class) freeSeat(w *worker) {
	switch heir, bit := c.heirOf(w), share.Only(c.number); {
	case heir == nil || share.Set(heir.handed.Or(uint64(bit)))&bit != 0:
		c.vacate()
	case heir.needsSeat(c):
		heir.wake()
		c.rt.spares.alert()
	default: // it has found another meanwhile
		heir.returnHanded(bit)
	}
}

func (c *class) vacate() {
	if c.seats.Add(-1); c.cap == 0 {
		return
	}
	for w := range c.claimants { // each may have seen the class full just before
		w.wake()
	}
	if c.hasWork() {
		c.notify()
	}
}

func (w *worker) takeHanded(among share.Set) share.Set {
	if share.Set(w.handed.Load())&among == 0 {
		return 0
	}
	return share.Set(w.handed.And(^uint64(among))) & among
}

// returnHanded frees seats that w was handed and will not use soon. Anyone may call it.
func (w *worker) returnHanded(among share.Set) {
	for number := range w.takeHanded(among).All() {
		w.rt.classes[number].vacate()
	}
}

// unusedSeats returns the seats that w was handed while it is busy with something else.
// Anyone may call it.
func (w *worker) unusedSeats() share.Set {
	handed := share.Set(w.handed.Load())
	if handed == 0 || w.account.Idle() {
		return 0
	}
	if c := w.unseated.Load(); c != nil {
		handed &^= share.Only(c.number)
	}
	return handed
}

// heirOf returns the worker to hand w's seat to, or nil. A class that stays full
// would never let a claimant in otherwise.
func (c *class) heirOf(w *worker) *worker {
	if c.hasSeat() {
		return nil
	}
	for other := range c.claimants {
		if other != w && !share.Set(other.handed.Load()).Has(c.number) {
			return other
		}
	}
	return nil
}

// claimants yields the workers that need a seat for a task that no other can run,
// from a random one on.
func (c *class) claimants(yield func(*worker) bool) {
	if c.homes == nil && c.rt.stuck.blocked.Load() == 0 {
		return
	}
	groups := [...][]*worker{c.rt.workers, c.rt.spares.list()}
	start := int(rand.Uint32() >> 2)
	for g := range groups {
		group := groups[(start+g)%len(groups)]
		for i := range group {
			if w := group[(start/len(groups)+i)%len(group)]; w.needsSeat(c) && !yield(w) {
				return
			}
		}
	}
}

func (w *worker) needsSeat(c *class) bool {
	return w.unseated.Load() == c || c.homes != nil && !w.isSpare() && !w.isIn(c) && c.homes[w.index].len() > 0
}

// wake rouses w, if it is asleep or its task waits for a seat.
func (w *worker) wake() {
	if w.unseated.Load() == nil {
		w.rt.rouse(w.sleeper)
		return
	}
	select {
	case w.seatFreed <- struct{}{}:
	default:
	}
}

func (rt *Runtime) rouse(sleeper sleep.Sleeper) {
	rt.idle.NotifyIf(func(s sleep.Sleeper) bool { return s == sleeper })
}

// lendSeat frees the seat of a task that waits without leaving its worker, since what
// it waits for may need that seat. The result waits until the task has one again.
func (w *worker) lendSeat() (reclaim func()) {
	c := w.class
	if c.cap == 0 {
		return func() {}
	}
	w.shelveQueue()
	c.freeSeat(w)
	return func() {
		w.unseated.Store(c)
		for !w.takeSeat(c) {
			<-w.seatFreed
		}
		w.unseated.Store(nil)
		w.returnHanded(share.Only(c.number))
	}
}
