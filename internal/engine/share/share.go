// Package share decides which class of tasks a worker serves next.
//
// Each worker has an [Arbiter] of its own, and divides only its own time. So the
// choice needs no lock, and a class that is barred from one worker is owed nothing
// there.
//
// The highest priority wins. Among equals, the one that has had the least time for
// its weight does. So that nothing starves, the classes that lose on priority get a
// twentieth of the time, and take it in rotation.
package share

import (
	"iter"
	"math"
	"math/bits"
	"time"
)

// MaxClasses is how many classes a [Set] can hold.
const MaxClasses = 64

const (
	// slice is how long a turn lasts, if the class has work for that long.
	slice = int64(time.Millisecond)
	// reliefRatio is how long lower priorities wait for each unit of time that they get.
	reliefRatio = 19
)

// A Set is some classes, by number.
type Set uint64

// Only returns the set of one class.
func Only(class int) Set { return 1 << class }

// Has reports whether class is in s.
func (s Set) Has(class int) bool { return s&Only(class) != 0 }

// All yields the classes of s, in order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; s != 0 && yield(s.first()); s &= s - 1 {
			continue
		}
	}
}

func (s Set) first() int { return bits.TrailingZeros64(uint64(s)) }

// A Class is what the choice depends on.
type Class struct {
	weight       float64
	Above, Below Set // the classes of a higher and of a lower priority
}

// Rank returns the classes of the given priorities and weights.
func Rank(priorities, weights []int) []Class {
	classes := make([]Class, len(priorities))
	for i := range classes {
		c := &classes[i]
		c.weight = float64(weights[i])
		for j, priority := range priorities {
			if priority > priorities[i] {
				c.Above |= Only(j)
			} else if priority < priorities[i] {
				c.Below |= Only(j)
			}
		}
	}
	return classes
}

// A Turn is a class's hold on the worker.
type Turn struct {
	Class   int
	Until   int64 // it ends at the first chance after this time
	YieldTo Set   // or as soon as one of these has work
}

// An Arbiter belongs to one worker.
type Arbiter struct {
	classes []Class
	lead    []float64 // time for weight, beyond that of the rival that has had the least

	turn   Turn
	since  int64
	rivals Set  // the classes that had work when the turn began; none between turns
	relief bool // the turn went to a lower priority
	owed   int64
	latest int // the class of the latest such turn
}

// NewArbiter returns an arbiter among the classes.
func NewArbiter(classes []Class) Arbiter {
	return Arbiter{classes: classes, lead: make([]float64, len(classes))}
}

// Begin ends the turn in progress, and gives the next to one of the classes that
// have work. Those in skip keep their claim but cannot have this turn; one other
// must be left.
func (a *Arbiter) Begin(wanting, skip Set, now int64) Turn {
	earlier := a.turn.YieldTo
	a.End(now)
	open := wanting &^ skip
	first := a.mostDeserving(open)
	a.turn = Turn{Class: first, Until: now + slice, YieldTo: a.classes[first].Above}
	a.since, a.rivals = now, wanting

	switch below := a.classes[first].Below; {
	case wanting&below == 0:
		a.owed, a.relief = 0, false
	case open&below == 0, earlier.Has(first): // what has just become urgent goes first
		a.relief = false
	default:
		if a.relief = a.owed >= slice; a.relief {
			a.latest = following(open&below, a.latest)
			a.turn.Class = a.latest
		}
	}
	return a.turn
}

// End books the turn in progress, if there is one.
func (a *Arbiter) End(now int64) {
	if a.rivals == 0 {
		return
	}
	elapsed, c := max(now-a.since, 0), &a.classes[a.turn.Class]
	if a.relief {
		a.owed -= elapsed
	} else {
		if a.rivals&c.Below != 0 {
			a.owed += elapsed / reliefRatio
		}
		a.lead[a.turn.Class] += float64(elapsed) / c.weight
		a.level(^(c.Above | c.Below))
	}
	a.rivals = 0
}

// level measures the leads of some equals from the rival that is furthest behind.
// So a class saves up nothing while it has no work.
func (a *Arbiter) level(equals Set) {
	least := math.Inf(1)
	for class := range (a.rivals & equals).All() {
		least = min(least, a.lead[class])
	}
	for class := range a.lead {
		if equals.Has(class) {
			a.lead[class] = max(a.lead[class]-least, 0)
		}
	}
}

func (a *Arbiter) mostDeserving(among Set) int {
	best := among.first()
	for class := range among.All() {
		if c := &a.classes[best]; c.Above.Has(class) || !c.Below.Has(class) && a.lead[class] < a.lead[best] {
			best = class
		}
	}
	return best
}

// following returns the next class of s after the given one, in a circle.
func following(s Set, class int) int {
	if later := s &^ (Only(class)<<1 - 1); later != 0 {
		return later.first()
	}
	return s.first()
}
