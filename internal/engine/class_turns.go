package engine

import (
	"time"

	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
)

// In a pool with classes, a worker serves them in turns, which package share deals out.

const (
	// A task that forks looks at the clock about this often, but at least once in so many forks.
	forkLookEvery = int64(10 * time.Microsecond)
	forksPerLook  = 256
)

type turns struct {
	allowed  share.Set // the classes that the worker may run
	arbiter  share.Arbiter
	current  share.Turn
	passOver share.Set // the classes that are not to have the next turn

	// Each class has its own, or one might take all the turns of its overdue tasks.
	fairness []fairness

	throttled      share.Set // the classes whose tasks have lately joined a convoy at a lock
	throttledUntil int64

	forks, forkGap int64 // until the next look, and between two
	lookedAt       int64
}

// initTurns puts a new worker into the only class, or lets it choose among several.
func (w *Worker) initTurns() {
	p := w.pool
	if !p.classed {
		w.class, w.resumable = p.classes[0], &p.classes[0].shared
		return
	}
	w.turns = &turns{arbiter: share.NewArbiter(p.ranks), fairness: make([]fairness, len(p.classes))}
	for _, c := range p.classes {
		if c.confinedTo == nil || c.confinedTo[w.idling.sleeper] {
			w.turns.allowed |= share.Only(c.number)
		}
	}
}

// offered returns those of the classes of which w could take a task now.
func (w *Worker) offered(among share.Set) (offered share.Set) {
	handed := share.Set(w.handed.Load())
	for number := range among.All() {
		c := w.pool.classes[number]
		inside := c == w.class
		if !inside && handed.Has(number) || (inside || c.hasPermit()) && (c.resumableOn(w).len() > 0 || c.hasWork()) {
			offered |= share.Only(number)
		}
	}
	return offered
}

// turnIsOver reports whether the worker should choose a class anew. Where no other wants it, the
// turn is renewed.
func (w *Worker) turnIsOver(now int64) bool {
	t, c := w.turns, w.class
	if c == nil || t.passOver != 0 {
		return true
	}
	if c.preempt.Load() != 0 {
		if w.offered(t.allowed&t.current.YieldTo) != 0 {
			return true
		}
		c.clearPreempt()
	}
	if now < t.current.Until {
		return false
	}
	own := share.Only(c.number)
	if w.offered(t.allowed&^own) != 0 || c.heirOf(w) != nil {
		return true
	}
	t.current = t.arbiter.Begin(own, 0, now)
	return false
}

// lookInClasses is lookAround for a pool with classes. It tries each that has work, in the order
// of their claims, and is in none if it gets nothing.
func (w *Worker) lookInClasses() (found work, missed bool) {
	t, skip := w.turns, w.turns.passOver
	t.passOver = 0
	if c := w.class; c != nil && c.heirOf(w) != nil {
		w.leaveClass()
	}
	for wanting := w.offered(t.allowed); wanting&^skip != 0; skip |= share.Only(t.current.Class) {
		now := clock.Now()
		t.current = t.arbiter.Begin(wanting, skip, now)
		if !w.enterClass(w.pool.classes[t.current.Class]) {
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

// enterClass reports whether the worker got a permit.
func (w *Worker) enterClass(c *class) bool {
	if c == w.class {
		return true
	}
	if w.takeHanded(share.Only(c.number)) == 0 && !c.takePermit() {
		return false
	}
	w.leaveClass()
	w.class, w.resumable, w.fairness = c, c.resumableOn(w), w.turns.fairness[c.number]
	w.shownClass.Store(c)
	w.account.SwitchClass(c.name)
	c.preemptLower()
	return true
}

func (w *Worker) leaveClass() {
	if w.class != nil {
		c := w.passPermit()
		c.freePermit(w)
		w.returnHanded(share.Only(c.number))
	}
}

// passPermit takes the worker out of its class, and leaves the permit to the caller.
func (w *Worker) passPermit() *class {
	c := w.class
	w.stashDeque()
	w.class, w.resumable, w.turns.fairness[c.number] = nil, nil, w.fairness
	w.shownClass.Store(nil)
	return c
}

// offerTurnAtFork suspends a long task whose class's turn is over, where it might have had to
// wait anyway. It returns the worker that the task is on afterwards.
func (r *Runner) offerTurnAtFork() *Worker {
	w := r.Worker
	t := w.turns
	if t.forks--; t.forks > 0 && r.Hold.Inlined.Load() < r.Hold.InlineUntil {
		return w
	}
	now := clock.Now()
	if now-t.lookedAt < forkLookEvery {
		t.forkGap = min(2*t.forkGap+1, forksPerLook)
	} else {
		t.forkGap = t.forkGap * forkLookEvery / (now - t.lookedAt + 1)
	}
	if t.forks, t.lookedAt = t.forkGap, now; !goruntime.Race {
		r.Hold.InlineUntil = r.Hold.Inlined.Load() + t.forkGap
	}
	if w.turnIsOver(now) {
		r.stepAside(&w.resumable.ready)
	}
	return r.Worker
}

// turnAway is called by a worker that is throttled. It ends the turn, and reports so, if the
// worker or its permit is of use elsewhere. New tasks of another class that feeds a convoy are of none.
func (w *Worker) turnAway(now int64) bool {
	t := w.turns
	if t == nil {
		return false
	}
	if now > t.throttledUntil {
		t.throttled, t.throttledUntil = 0, now+throttleFor
	}
	t.throttled |= share.Only(w.class.number)
	shunned := t.throttled
	for number := range t.throttled.All() {
		if w.pool.classes[number].resumableOn(w).len() > 0 {
			shunned &^= share.Only(number)
		}
	}
	if w.offered(t.allowed&^shunned) == 0 && w.class.heirOf(w) == nil {
		return false
	}
	t.passOver = shunned
	return true
}
