package sched

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/hook"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
)

const (
	// stepTime is about how long a loop runs between two chances to split or stop.
	stepTime = int64(25 * time.Microsecond)
	// stepsPerWorker bounds a step, in case cheap items are followed by dear ones.
	stepsPerWorker = 64
)

// A loop is one parallel loop of package par. It counts in units: indices, or
// blocks of grain indices.
//
// A piece of it runs step by step. Before each step it hands its upper half to the
// queue for as long as other workers could use that, so a loop splits as finely as
// they need and no further.
type loop struct {
	body     hook.Body
	n, grain int
	maxStep  int64
	step     atomic.Int64 // in units; any piece adjusts it, and soon none needs to
	dropped  atomic.Bool
	start    *span.Path // of every unit; its first task writes it
}

type piece struct {
	*loop
	lo, hi int
}

// runLoop is [hook.Loop].
func runLoop(ctx context.Context, n, grain int, body hook.Body) error {
	rt, err := admitFor(ctx)
	if err != nil {
		return err
	}
	units := (n-1)/max(grain, 1) + 1
	l := &loop{body: body, n: n, grain: grain, maxStep: int64(max(units/stepsPerWorker/len(rt.workers), 1))}
	l.step.Store(1)
	s, err := rt.runScope(ctx, func(t *Task) {
		l.start = span.Here()
		runPiece(t, piece{l, 0, units})
	})
	switch {
	case err != nil:
		return err
	case s.panic != nil:
		panic(s.panic)
	case s.err == nil && l.dropped.Load():
		return s.cause
	}
	return s.err
}

func runPiece(t *Task, p piece) {
	r, s, first := t.worker.runner.Load(), t.label.scope, p.lo
	for began := clock.Now(); p.lo < p.hi; {
		w := r.worker
		if s.ctx.Err() != nil {
			p.dropped.Store(true)
			w.account.Cancel(p.lo == first)
			return
		}
		step := int(p.step.Load())
		// At a step of one, an item may take any time, and nothing should wait behind it.
		for p.hi-p.lo > step && (step == 1 || !w.hasSurplus()) {
			middle := p.lo + (p.hi-p.lo)/2
			Apply(w.task, runPiece, piece{p.loop, middle, p.hi})
			p.hi = middle
		}
		units, err := p.runStep(t, p.lo, min(step, p.hi-p.lo))
		if err != nil {
			s.fail(err)
			return
		}
		p.lo += units
		now := clock.Now()
		p.adjust(int64(step), int64(units), now-began)
		if began = now; s.rt.classed && p.lo < p.hi && r.worker.turnIsOver(now) {
			Apply(r.worker.task, runPiece, p)
			return
		}
	}
}

func (l *loop) runStep(t *Task, lo, units int) (ran int, err error) {
	if s := t.label.scope; s.rt.span == nil {
		return l.run(s.ctx, lo, units)
	}
	return l.runMeasured(t, lo, units)
}

// run runs some units from lo on, and returns how many: fewer, if ctx is done.
func (l *loop) run(ctx context.Context, lo, units int) (ran int, err error) {
	if l.grain == 0 {
		return units, l.body(ctx, lo, lo+units)
	}
	for ; ran == 0 || ran < units && err == nil && ctx.Err() == nil; ran++ {
		start := (lo + ran) * l.grain
		err = l.body(ctx, start, start+min(l.grain, l.n-start))
	}
	return ran, err
}

// adjust moves the step towards stepTime, given how long some units took.
func (l *loop) adjust(step, units, took int64) {
	switch fitting := units * stepTime / max(took, 1); {
	case fitting >= 2*step && step < l.maxStep:
		l.step.Store(min(2*step, l.maxStep))
	case step > 1 && fitting < max(step/4, 1):
		l.step.Store(max(fitting, 1))
	}
}
