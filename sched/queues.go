package sched

import (
	"cmp"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/engine/fifo"
	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/engine/sleep"
)

// A class holds the runnable tasks of one [Class] that are in no worker's own queue.
// A worker is in one class at a time, and its own queue holds tasks of that class only.
type class struct {
	// Fixed before the workers start.
	rt         *Runtime
	name       string
	number     int
	cap        int64                  // 0 for none
	confinedTo map[sleep.Sleeper]bool // the workers that may run it; nil if all may

	// summoned is set while a class of a higher priority may have work. Whoever gives
	// that class a task or a worker sets it; a worker of this class clears it.
	summoned atomic.Int64

	inbox  fifo.Queue[submission]
	shared resumable
	homes  []resumable // by worker, in place of shared, if tasks resume where they started
	shelf  shelf

	heldBack atomic.Int64 // nanoseconds at its limit beside an idle worker; the spares' watch writes it
	seats    atomic.Int64 // the workers that are in it, or have been handed a seat
	idlers   atomic.Int64 // those of confinedTo that search or sleep; each counts itself in before its last look
	_        cpu.CacheLinePad
}

// resumable holds suspended tasks that can go on.
type resumable struct{ ready, yielded fifo.Queue[*runner] }

func (q *resumable) len() int64 { return q.ready.Len() + q.yielded.Len() }

// resumableOn returns the tasks that w may resume.
func (c *class) resumableOn(w *worker) *resumable {
	if c.homes == nil || w.isSpare() {
		return &c.shared
	}
	return &c.homes[w.index]
}

// forAnyone counts the tasks that any worker of the class may take.
func (c *class) forAnyone() int64 { return c.inbox.Len() + c.shared.len() + c.shelf.len() }

func (c *class) queued() int64 {
	count := c.forAnyone()
	for i := range c.homes {
		count += c.homes[i].len()
	}
	return count
}

// queuedOutside counts the runnable tasks that are in no worker's queue.
func (rt *Runtime) queuedOutside() (count int64) {
	for _, c := range rt.classes {
		count += c.queued()
	}
	return count
}

func (w *worker) queued() int64 {
	_, count := w.deque.Top().Look()
	return count
}

// hasWork looks at every queue of the class but the homes.
func (c *class) hasWork() bool {
	if c.forAnyone() > 0 {
		return true
	}
	rt := c.rt
	if rt.classed && c.seats.Load() == 0 {
		return false
	}
	queues := func(w *worker) bool { return w.isIn(c) && w.queued() > 0 }
	return slices.ContainsFunc(rt.workers, queues) || slices.ContainsFunc(rt.spares.list(), queues)
}

// hasWork reports whether a task could start on one more worker. The order to stop
// counts as work that nobody uses up, so each worker that stops wakes the next.
func (rt *Runtime) hasWork() bool {
	return rt.stopped.Load() || slices.ContainsFunc(rt.classes, func(c *class) bool { return c.hasSeat() && c.hasWork() })
}

// hasWork reports whether w could take a task, or should stop.
func (w *worker) hasWork() bool { return w.rt.stopped.Load() || w.offered(w.permits()) != 0 }

// offered returns those of the classes of which w could take a task now.
func (w *worker) offered(among share.Set) (offered share.Set) {
	handed := share.Set(w.handed.Load())
	for number := range among.All() {
		c := w.rt.classes[number]
		inside := c == w.class
		if !inside && handed.Has(number) || (inside || c.hasSeat()) && (c.resumableOn(w).len() > 0 || c.hasWork()) {
			offered |= share.Only(number)
		}
	}
	return offered
}

// restricted reports whether an idle worker may be unable to take the class's tasks.
func (c *class) restricted() bool { return c.cap > 0 || c.confinedTo != nil }

// limit returns the most workers that the class can have.
func (c *class) limit() int64 {
	workers := int64(cmp.Or(len(c.confinedTo), len(c.rt.workers)))
	return min(workers, cmp.Or(c.cap, workers))
}

// announce is the producer's step of the sleep protocol, for a task that is queued
// outside the workers.
func (c *class) announce() {
	c.summon()
	c.notify()
}

// notify wakes a worker that could take a task of the class, if one is needed.
//
// The sleep protocol leaves a task to whoever is searching. That will not do for a
// confined class, which wakes one of its own workers whenever one is asleep. A full
// class wakes nobody: whoever frees a seat does.
func (c *class) notify() {
	switch rt := c.rt; {
	case !c.hasSeat():
	case c.confinedTo == nil:
		rt.idle.Notify()
	default:
		if c.idlers.Load() > 0 {
			rt.idle.NotifyIf(func(s sleep.Sleeper) bool { return c.confinedTo[s] })
		}
		rt.spares.alert()
	}
}

// barsIdlers reports whether the class's rules keep every idle worker from its tasks.
func (c *class) barsIdlers() bool {
	return !c.hasSeat() || c.confinedTo != nil && c.idlers.Load() == 0
}

// countIdle adds to the idlers of the worker's confined classes.
func (w *worker) countIdle(n int64) {
	for number := range w.turns.allowed.All() {
		if c := w.rt.classes[number]; c.confinedTo != nil {
			c.idlers.Add(n)
		}
	}
}

// relay is called by a worker that has stopped searching. It may have been woken for a
// confined class, and have taken another, or left more behind.
func (w *worker) relay() {
	w.countIdle(-1)
	for _, c := range w.rt.classes {
		if c.confinedTo != nil && w.rt.idle.Asleep() > 0 && c.hasWork() {
			c.notify()
		}
	}
}

// needsSpare reports whether there is work that no worker is free for, and that a spare
// with these permits could take.
func (rt *Runtime) needsSpare(permits share.Set) bool {
	return slices.ContainsFunc(rt.classes, func(c *class) bool {
		stranded := rt.idle.AllBusy()
		if c.confinedTo != nil {
			stranded = permits.Has(c.number) && c.idlers.Load() == 0
		}
		return stranded && c.hasSeat() && c.hasWork()
	})
}

// summon makes the workers of lower priorities look up after their current task.
func (c *class) summon() {
	for lower := range c.rt.ranks[c.number].Below.All() {
		if flag := &c.rt.classes[lower].summoned; flag.Load() == 0 {
			flag.Store(1)
		}
	}
}

// dismiss clears summoned if there is no reason for it.
//
// Ordering: a producer queues a task or takes a seat, then reads the flag; this clears
// the flag, then looks again.
func (c *class) dismiss() {
	if !c.outranked() {
		if c.summoned.Store(0); c.outranked() {
			c.summoned.Store(1)
		}
	}
}

func (c *class) outranked() bool {
	for number := range c.rt.ranks[c.number].Above.All() {
		// A task on its way from a queue to a worker, or back, is covered by that worker's seat.
		if higher := c.rt.classes[number]; higher.seats.Load() > 0 || higher.queued() > 0 || higher.seats.Load() > 0 {
			return true
		}
	}
	return false
}
