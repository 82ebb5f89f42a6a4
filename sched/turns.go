package sched

import (
	"math"
	"time"

	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/measure/clock"
)

// In a runtime with classes, a worker serves them in turns, which package share deals out.

const (
	// While forks come this fast, only one in forksPerLook reads the clock.
	quickForks   = int64(100 * time.Microsecond)
	forksPerLook = 16
)

type turns struct {
	allowed  share.Set // the classes that the worker may run; a spare has none of its own
	arbiter  share.Arbiter
	current  share.Turn
	passOver share.Set // the classes that are not to have the next turn

	// Each class has its own, or one might take all the turns of its overdue tasks.
	fairness []fairness

	jammed      share.Set // the classes whose tasks have lately joined a crowd at a lock
	jammedUntil int64

	forks    int // until the next look
	lookedAt int64
}

// initTurns puts a new worker into the only class, or lets it choose among several.
func (w *worker) initTurns() {
	rt := w.rt
	for _, c := range rt.classes {
		if c.confinedTo == nil || c.confinedTo[w.sleeper] {
			w.turns.allowed |= share.Only(c.number)
		}
	}
	if rt.classed {
		w.turns.arbiter, w.inlineAt = share.NewArbiter(rt.ranks), math.MaxInt64
		w.turns.fairness, w.seatFreed = make([]fairness, len(rt.classes)), make(chan struct{}, 1)
		return
	}
	w.class, w.resumable, w.inlineAt = rt.classes[0], &rt.classes[0].shared, surplus
}

// permits returns the classes that the worker may run. A spare may run what the workers
// that it stands in for may.
func (w *worker) permits() share.Set {
	if w.isSpare() {
		return w.turns.allowed | share.Set(w.rt.spares.permits.Load())
	}
	return w.turns.allowed
}

// isIn reports whether w's own queue is c's. Anyone may call it.
func (w *worker) isIn(c *class) bool { return !w.rt.classed || w.shownClass.Load() == c }

// turnIsOver reports whether the worker should choose a class anew. Where no other
// wants it, the turn is renewed.
func (w *worker) turnIsOver(now int64) bool {
	t, c := &w.turns, w.class
	if c == nil || t.passOver != 0 {
		return true
	}
	if c.summoned.Load() != 0 {
		if w.offered(w.permits()&t.current.YieldTo) != 0 {
			return true
		}
		c.dismiss()
	}
	if now < t.current.Until {
		return false
	}
	own, permits := share.Only(c.number), w.permits()
	if permits&own == 0 || w.offered(permits&^own) != 0 || c.heirOf(w) != nil {
		return true
	}
	t.current = t.arbiter.Begin(own, 0, now)
	return false
}

// lookInClasses is lookAround for a runtime with classes. It tries each that has work,
// in the order of their claims, and is in none if it gets nothing.
func (w *worker) lookInClasses() (found work, missed bool) {
	t, skip := &w.turns, w.turns.passOver
	t.passOver = 0
	if c := w.class; c != nil && c.heirOf(w) != nil {
		w.leaveClass()
	}
	for wanting := w.offered(w.permits()); wanting&^skip != 0; skip |= share.Only(t.current.Class) {
		now := clock.Now()
		t.current = t.arbiter.Begin(wanting, skip, now)
		if !w.enterClass(w.rt.classes[t.current.Class]) {
			continue
		}
		if found = w.takeOwn(now); found.any() {
			return found, false
		}
		found, seen := w.lookInClass()
		if found.any() {
			return found, false
		}
		missed = missed || seen
	}
	if w.class != nil || skip != 0 {
		t.arbiter.End(clock.Now())
		w.leaveClass()
	}
	return work{}, missed
}

// enterClass reports whether the worker got a seat.
func (w *worker) enterClass(c *class) bool {
	if c == w.class {
		return true
	}
	if !w.takeSeat(c) {
		return false
	}
	w.leaveClass()
	w.class, w.resumable, w.fairness = c, c.resumableOn(w), w.turns.fairness[c.number]
	w.shownClass.Store(c)
	w.account.SwitchClass(c.name)
	c.summon()
	return true
}

func (w *worker) leaveClass() {
	c := w.class
	if c == nil {
		return
	}
	w.shelveQueue()
	w.class, w.resumable, w.turns.fairness[c.number] = nil, nil, w.fairness
	w.shownClass.Store(nil)
	c.freeSeat(w)
	w.returnHanded(share.Only(c.number))
}

// offerTurn suspends a long task whose class's turn is over. It is called where the
// task might have had to wait anyway.
func (r *runner) offerTurn(now int64) {
	if w := r.worker; w.turnIsOver(now) && r.canSuspend() {
		r.stepAside(&w.resumable.ready)
	}
}

// offerTurnAtFork returns the worker that the task is on afterwards.
func (w *worker) offerTurnAtFork() *worker {
	t := &w.turns
	if t.forks--; t.forks > 0 {
		return w
	}
	now := clock.Now()
	if t.forks = 1; now-t.lookedAt < quickForks {
		t.forks = forksPerLook
	}
	t.lookedAt = now
	r := w.runner.Load()
	r.offerTurn(now)
	return r.worker
}

// turnAway is called by a worker that holds back. It ends the turn, and reports so, if
// the worker or its seat is of use elsewhere. New tasks of another class that feeds a
// crowd are of none.
func (w *worker) turnAway(now int64) bool {
	if !w.rt.classed {
		return false
	}
	t := &w.turns
	if now > t.jammedUntil {
		t.jammed, t.jammedUntil = 0, now+holdBackFor
	}
	t.jammed |= share.Only(w.class.number)
	shunned := t.jammed
	for number := range t.jammed.All() {
		if w.rt.classes[number].resumableOn(w).len() > 0 {
			shunned &^= share.Only(number)
		}
	}
	if w.offered(w.permits()&^shunned) == 0 && w.class.heirOf(w) == nil {
		return false
	}
	t.passOver = shunned
	return true
}
