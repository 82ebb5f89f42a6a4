package sched

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/share"
	"github.com/spindle/spindle/internal/sleep"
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
}

// seatPoll is how often a task that cannot leave its worker asks for its seat back.
const seatPoll = 50 * time.Microsecond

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
	heir, bit := c.heirOf(w), share.Only(c.number)
	if heir == nil || share.Set(heir.handed.Or(uint64(bit)))&bit != 0 {
		c.vacate(w)
	} else if heir.needsSeat(c) {
		heir.wake()
	} else { // it has found another meanwhile
		heir.returnHanded(bit)
	}
}

func (c *class) vacate(w *worker) {
	if c.seats.Add(-1); c.cap == 0 {
		return
	}
	if heir := c.heirOf(w); heir != nil { // it may have seen the class full just before
		heir.wake()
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
		w.rt.classes[number].vacate(w)
	}
}

// heirOf returns the next worker after w that needs a seat for a task that no other
// can run, or nil. Such a worker is handed one, or a busy class would never let it in.
func (c *class) heirOf(w *worker) *worker {
	if c.cap == 0 || c.homes == nil && c.rt.stuck.blocked.Load() == 0 {
		return nil
	}
	all := slices.Concat(c.rt.workers, c.rt.spares.list())
	start := slices.Index(all, w)
	for i := range all {
		other := all[(start+1+i)%len(all)]
		if other != w && other.needsSeat(c) && !share.Set(other.handed.Load()).Has(c.number) {
			return other
		}
	}
	return nil
}

func (w *worker) needsSeat(c *class) bool {
	return w.unseated.Load() == c || c.homes != nil && !w.isSpare() && !w.isIn(c) && c.homes[w.index].len() > 0
}

// wake rouses w, if it is asleep.
func (w *worker) wake() {
	w.rt.idle.NotifyIf(func(s sleep.Sleeper) bool { return s == w.sleeper })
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
			time.Sleep(seatPoll)
		}
		w.unseated.Store(nil)
		w.returnHanded(share.Only(c.number))
	}
}
