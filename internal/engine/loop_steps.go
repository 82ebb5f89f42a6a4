package engine

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/punctual"
)

const (
	// stepTime is about how long a participant runs between two looks around.
	stepTime = int64(25 * time.Microsecond)
	// stepsPerWorker bounds a step that cannot be interrupted, in case cheap items are followed by dear ones.
	stepsPerWorker = 64
	// isolatedSteps is how many of a participant's steps are single units, for the race detector.
	isolatedSteps = 256
)

// A part is the units that one participant has yet to start. It takes steps from the bottom, and
// thieves take the upper half.
type part struct {
	mu     sync.Mutex // taken after the loop's
	lo, hi int
	// length is hi-lo, or less before a step. Thieves choose by it without mu. A stale
	// value loses no work, for a participant leaves only when its own part is empty.
	length relaxed.Int64

	interrupt atomic.Bool // asks it to put the rest of its step back
}

func (p *part) take(units int) (lo, hi, left int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	lo = p.lo
	p.set(lo+min(units, p.hi-lo), p.hi)
	return lo, p.lo, p.hi - p.lo
}

// set needs mu.
func (p *part) set(lo, hi int) {
	p.lo, p.hi = lo, hi
	p.length.Store(int64(hi - lo))
}

// stealFor fills an empty part from the longest. If there is nothing to take, it has the others
// put back what they have not begun; each then asks for help if that is worth it. The caller holds mu.
func (l *loop) stealFor(thief *part) bool {
	for !l.stopped.Load() {
		var victim *part
		var most int64
		for _, p := range l.parts {
			if left := p.length.Load(); left > most {
				victim, most = p, left
			}
		}
		if victim == nil {
			l.interruptAll()
			return false
		}
		victim.mu.Lock()
		hi := victim.hi
		victim.set(victim.lo, hi-(hi-victim.lo+1)/2)
		lo := victim.hi
		victim.mu.Unlock()
		if lo < hi {
			thief.mu.Lock()
			thief.lo, thief.hi = lo, hi
			thief.length.Store(int64(hi - lo - 1)) // or thieves could pass one unit around without end
			thief.mu.Unlock()
			return true
		}
	}
	return false
}

func (l *loop) refill(p *part) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.Limit == 0 && len(l.parts) > 1 && l.stealFor(p)
}

// work runs steps until nothing is left to take, or the loop has stopped.
func (l *loop) work(r *Runner, p *part) {
	pool := l.label.Pool()
	step, longest := 1, l.longestStep()
	perUnit := float64(helpAfter) // until it is known, anything may be worth sharing
	for steps, began := 0, clock.Now(); !l.stopped.Load(); steps++ {
		lo, hi, left := p.take(step)
		if lo == hi {
			if !l.refill(p) {
				return
			}
			continue
		}
		if cause := cmp.Or(l.ctx.Err(), pool.background.base.ctx.Err()); cause != nil {
			r.Cancel()
			l.fail(cmp.Or(context.Cause(l.ctx), context.Cause(pool.background.base.ctx)), Ending{})
			return
		}
		if l.Limit == 0 && int(l.members.Load()) < len(pool.workers) && float64(left)*perUnit >= float64(helpAfter) {
			l.askForHelp()
		}
		isolated := goruntime.Race && steps < isolatedSteps && l.Limit == 0
		next, err := l.runStep(r, p, lo, hi, isolated)
		if err != nil {
			l.fail(err, Ending{})
			return
		}
		if p.interrupt.Load() {
			p.interrupt.Store(false)
		}
		if next < hi {
			p.mu.Lock()
			p.set(next, p.hi)
			p.mu.Unlock()
		}
		now := clock.Now()
		if perUnit = float64(now-began+1) / float64(next-lo); !isolated {
			step = max(int(min(float64(stepTime)/perUnit, 8*float64(step), float64(longest))), 1)
		}
		began = r.BetweenSteps(now)
	}
}

func (l *loop) longestStep() int {
	switch {
	case l.Limit > 0:
		return 1
	case (l.Interruptible || l.Grain > 0) && l.label.Pool().span == nil:
		return 1 << 24
	}
	return l.N / max(l.Grain, 1) / stepsPerWorker / len(l.label.Pool().workers)
}

func (l *loop) runStep(r *Runner, p *part, lo, hi int, isolated bool) (next int, err error) {
	switch {
	case r.track != nil: // each unit is on a path of its own, however the loop is split
		outer := r.track.Begin(l.start, l.label.name)
		defer func() { r.track.EndAs(next-lo, outer, &l.paths) }()
	case isolated:
		return l.runIsolated(r, p, lo, hi)
	}
	return l.runUnits(p, lo, hi)
}

// runIsolated passes on the results without the race detector's seeing it.
//
//go:norace
func (l *loop) runIsolated(r *Runner, p *part, lo, hi int) (int, error) {
	var result stepResult
	Isolate(r, l, func(*Runner) {
		next, err := l.runUnits(p, lo, hi)
		if result.set(next); err != nil {
			l.fail(err, Ending{})
		}
	})
	return result.next, nil
}

type stepResult struct{ next int }

//go:norace
func (s *stepResult) set(next int) { s.next = next }

// never is the interrupt of a call that must run to its end.
var never atomic.Bool

func (l *loop) runUnits(p *part, lo, hi int) (next int, err error) {
	if l.Grain == 0 {
		return l.Body(l.ctx, lo, hi, &p.interrupt)
	}
	for next = lo; next == lo || next < hi && err == nil && !p.interrupt.Load() && l.ctx.Err() == nil; next++ {
		start := next * l.Grain
		_, err = l.Body(l.ctx, start, start+min(l.Grain, l.N-start), &never)
	}
	return next, err
}

// BetweenSteps lets the rest of the program have a long loop's worker now and then. It returns the time.
func (r *Runner) BetweenSteps(now int64) int64 {
	w := r.Enter()
	if w == nil {
		return now
	}
	defer r.Leave()
	r.Hold.steps.Add(1)
	switch f := &w.fairness; {
	case w.turns != nil && w.turnIsOver(now), w.lease.wantsChange() && w.resumable.ready.Len() == 0:
		r.stepAside(&w.resumable.ready)
	case now < f.nextPause:
		return now
	case f.nextPause > 0 && w.class.injector.Len()+w.resumable.len() > 0:
		f.nextPause = now + 4*turnEvery
		r.stepAside(&w.resumable.yielded)
	default:
		f.nextPause = now + 4*turnEvery
		// Not admitOthers: a pool of goroutines does not make way for the collector either, and
		// doing so wakes the scavenger, whose page faults cost a loop that allocates up to 25%.
		punctual.Admit()
	}
	return clock.Now()
}
