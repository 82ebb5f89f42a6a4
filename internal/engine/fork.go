package engine

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// Surplus is how many queued tasks are enough to offer to thieves.
const Surplus = 3

// inlineUntil returns the first value of a Hold's InlineUntil.
func (p *Pool) inlineUntil() int64 {
	if p.classed || goruntime.Race {
		return 0
	}
	return 1<<63 - 1
}

// A ForkPlan says how a fork is to run.
type ForkPlan uint8

// The plans.
const (
	Inline    ForkPlan = iota // as two plain calls
	Queued                    // through [Runner.Fork]
	InNewTask                 // through [Task.InNewTask], as the caller is no task of this label on a worker
)

// PlanFork returns the plan, the calling runner, and the handle for the halves.
func (t *Task) PlanFork() (ForkPlan, *Runner, *Task) {
	r := t.Caller()
	w := r.Enter()
	if w == nil || w.label != t.Label {
		r.Leave()
		return InNewTask, r, t
	}
	if w.turns != nil {
		w = r.offerTurnAtFork()
	}
	defer r.Leave()
	if t.Ctx == t.Label.ctx {
		t = r.Task
	}
	enough := w.Deque.Len() >= Surplus && (w.Idle.AllBusy() || w.class.barsIdlers())
	if (enough || r.width != nil && r.width.free.Load() <= 0) && r.pool.span == nil && !w.mayIsolate() {
		r.Hold.Inlined.Add(1)
		return Inline, r, t
	}
	return Queued, r, t
}

// A Half is the second half of a fork, where thieves can find it.
type Half struct {
	Job
	halves    Halves
	ctx       context.Context // nil unless the fork has one of its own
	abandoned atomic.Bool     // the first half has failed
	declined  bool            // the thief leaves the call to the forker; written before done is set
	place     atomic.Int32    // in the width
	outcome
	width    *width
	ownWidth width
	spans    *forkSpans
}

// Whose place in the width a stolen half runs in.
const (
	undecided    = iota
	thiefsOwn    // it started while the forker was running
	forkers      // the forker was waiting already
	thiefsToKeep // the forker has lent its own since, and goes on in this one
	givenBack
)

// Halves are the two calls of a fork, numbered 0 and 1.
type Halves interface{ Call(t *Task, half int) }

// Fork makes both calls, with the second in h.
func (r *Runner) Fork(t *Task, h *Half, halves Halves) {
	if h.halves = halves; t.Ctx != t.Label.ctx {
		h.ctx = t.Ctx
	}
	outer := r.width
	h.width = r.widthOr(&h.ownWidth, r.pool)
	r.width = h.width
	if r.pool.span != nil {
		h.spans = &forkSpans{start: span.Here()}
		defer h.spans.joined.Leave()
	}
	l, w := t.BeginSpawn("Fork")
	h.Job = Job{Run: runHalf, Label: l, stamp: measure.Marked}
	h.queue(w)

	returned := false
	defer func() {
		defer goruntime.Acquire(h)
		if r.width = outer; !returned {
			r.abandon(h, recover())
		}
	}()
	h.call(r, t, 0)
	returned = true
	if r.reclaim(&h.Job) || !h.awaitThief(r) {
		h.call(r, t, 1)
	}
}

// awaitThief reports whether the thief has run the half.
func (h *Half) awaitThief(r *Runner) bool {
	if !h.place.CompareAndSwap(undecided, forkers) && h.place.CompareAndSwap(thiefsOwn, thiefsToKeep) {
		h.width.give()
	}
	if h.await(r); h.declined && r.Enter() != nil {
		r.Hold.Inlined.Add(1)
		r.Leave()
	} else if h.declined {
		r.external.Count(0, 0, 1)
	}
	return !h.declined
}

// takePlace reports whether the thief may run the half. If so, it must call leavePlace.
func (h *Half) takePlace() bool {
	if !h.width.take() {
		return !h.place.CompareAndSwap(undecided, givenBack)
	}
	if !h.place.CompareAndSwap(undecided, thiefsOwn) {
		h.width.give()
	}
	return true
}

func (h *Half) leavePlace() {
	if h.place.CompareAndSwap(thiefsOwn, givenBack) {
		h.width.give()
	}
}

func (h *Half) call(r *Runner, t *Task, half int) {
	switch {
	case h.spans != nil:
		defer r.track.End(r.track.Begin(h.spans.start, h.Label.name), &h.spans.joined)
	case goruntime.Race:
		Isolate(r, h, func(*Runner) { h.halves.Call(t, half) })
		return
	}
	h.halves.Call(t, half)
}

func runHalf(j *Job, r *Runner) {
	h, t := goruntime.Whole[Half](j), r.Task
	r.Leave()
	if h.declined = h.abandoned.Load() || !h.takePlace(); h.declined {
		if h.abandoned.Load() {
			r.Cancel()
		}
		r.Omit()
		h.done.Set()
		return
	}
	defer h.leavePlace()
	if h.ctx != nil {
		t = &Task{Label: h.Label, Ctx: h.ctx}
	}
	r.within(h.width, func() { h.record(r, func() { h.call(r, t, 1); goruntime.Acquire(h) }) })
}

// reclaim takes back a job of the runner's scope that nobody has started.
func (r *Runner) reclaim(j *Job) bool {
	w := r.Enter()
	defer r.Leave()
	if w == nil || !w.reclaim(j) {
		return false
	}
	r.Hold.Inlined.Add(1)
	return true
}

func (w *Worker) reclaim(j *Job) bool {
	taken := w.Deque.Extract(j)
	if w.Deque.Len() > 0 {
		w.class.notify() // some were out of sight
	}
	if taken {
		w.credits++
	}
	return taken
}

// abandon ends a fork whose first half has panicked with value or, if that is nil, called Goexit.
func (r *Runner) abandon(h *Half, value any) {
	var ending Ending // a Goexit goes on by itself
	if value != nil {
		ending = r.endingOf(value)
	}
	if h.abandoned.Store(true); !r.reclaim(&h.Job) {
		alarm := r.pool.runtime.alarm(ending.Panic, false)
		h.done.Await()
		h.alarm.Stop()
		alarm.Stop()
	}
	if _, wrapped := value.(*PanicError); wrapped {
		panic(value)
	}
	r.raise(ending)
}

// InNewTask calls f in a new task of t's label that has a worker, and ends as f does. caller may be nil.
func (t *Task) InNewTask(caller *Runner, f func(*Task)) {
	var whole outcome
	var path *span.Path
	var bound *width
	if caller != nil && caller.pool == t.Label.Pool() {
		bound = caller.width
	}
	continues := caller.labelIn(t.Label.Pool()) == t.Label // the new task is then a part of a detached one
	l, w := t.BeginSpawn("Fork")
	j := l.job(func(r *Runner) {
		r.within(bound, func() {
			whole.record(r, func() {
				if continues {
					defer r.Omit()
				}
				f(&Task{Label: l, Ctx: t.Ctx})
				path = span.Here()
			})
		})
	})
	j.stamp = measure.Marked
	j.EndSpawn(w)
	whole.await(caller)
	span.Follow(path)
}

// maxNested keeps a long chain of futures from overflowing one stack.
const maxNested = 1000

// RunInPlace runs a job that t has spawned on the caller's stack, and reports so, if it is still in
// the caller's own deque and ctx brings no deadline of its own.
func (t *Task) RunInPlace(ctx context.Context, j *Job) bool {
	r, l := t.Caller(), j.Label
	if r == nil || ctx != l.ctx && ctx.Done() != nil {
		return false
	}
	w := r.Enter()
	if w != nil && w.turns != nil {
		w = r.offerTurnAtFork()
	}
	// Outside a Run, a Goexit in the body would end the caller unreported.
	if w == nil || w.label != l || r.nested == maxNested || l.scope.isBackground() || !w.reclaim(j) {
		r.Leave()
		return false
	}
	w.dequeued(j)
	outer, interrupted := w.account.Nest()
	r.nested++
	defer func() {
		r.nested--
		if w := r.Enter(); w == nil {
			r.external.Count(1, 0, 0)
		} else if w.account.Unnest(outer, interrupted); interrupted {
			w.admitOthers()
		}
		r.Leave()
	}()
	j.Run(j, r)
	return true
}

// A Result is something that a task makes, and that others may wait for.
type Result interface {
	// Signals yields those that cannot be set before it is made.
	Signals(yield func(*wait.Signal) bool)
}

// BeginMaking tells reports of stuck tasks that the result needs this task, until EndMaking.
func (r *Runner) BeginMaking(result Result) { r.making = append(r.making, result) }

// EndMaking undoes BeginMaking.
func (r *Runner) EndMaking() {
	last := len(r.making) - 1
	r.making[last], r.making = nil, r.making[:last]
}
