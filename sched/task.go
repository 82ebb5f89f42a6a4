package sched

import (
	"context"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/inline"
	"github.com/spindle/spindle/internal/measure"
)

// A Task is a task's handle on the Run that it belongs to.
//
// It may be captured by other tasks and by goroutines, and used from any of
// them until that Run has ended. Spawning is fastest with the handle that the
// running task was given.
type Task struct {
	label *label
	ctx   context.Context // the scope's, except in a TryJoin

	// owner is the runner on worker, for as long as its tasks have this label. So a
	// caller that is the owner may use the worker's queue. A handle that was derived
	// from another has neither.
	owner  goruntime.Owner
	worker *worker
}

// Apply queues f as a new task of t's Run. It never runs f inside the call and
// never waits for room. The task will run even if the Run has been cancelled or
// has failed; it then sees a done context.
//
// Apply panics if f is nil or the Run has ended.
func (t *Task) Apply(f func(*Task)) {
	if f == nil {
		panic(errNilFunction("Apply"))
	}
	Apply(t, callClosure, f)
}

func callClosure(t *Task, f func(*Task)) { f(t) }

// Apply queues f(arg) as a new task of t's Run, as [Task.Apply] does. Where f is
// a plain function, the task needs no allocation of its own.
func Apply[A any](t *Task, f func(*Task, A), arg A) {
	// The conditions are nested because Go makes better code of that than of &&.
	inline.Do(func() {
		if t != nil && f != nil {
			if w := t.worker; t.owner.SurelyCaller() || t.owner.IsCaller() {
				if pool, ok := w.latestFrames.(*frames[A]); ok {
					if len(pool.free) > 0 && w.allowance > 0 {
						w.allowance-- // the rest is w.spawn, which Go would not inline
						w.deque.PushInRoom(pool.fill(t, f, arg))
						w.rt.idle.Notify()
						return
					}
				}
				applyWithChecks(t, f, arg)
				return
			}
		}
		applyFromElsewhere(t, f, arg)
	})
}

//go:noinline
func applyWithChecks[A any](t *Task, f func(*Task, A), arg A) {
	t.worker.spawn(newJob(t.worker, t, f, arg))
}

// applyFromElsewhere serves a handle that was captured or derived, or whose task
// has moved to another worker.
func applyFromElsewhere[A any](t *Task, f func(*Task, A), arg A) {
	if f == nil {
		panic(errNilFunction("Apply"))
	}
	if w := t.count("Apply"); w != nil && w.rt.span == nil {
		w.spawnCounted(newJob(w, t, f, arg))
	} else {
		t.label.submit(bind(f, arg))
	}
}

// count counts one more task in t's Run. It returns the caller's worker, or nil
// if the caller is on none that could queue the task.
func (t *Task) count(call string) *worker {
	s, w := t.scope(), t.callingWorker()
	if w != nil && w.scope == s {
		w.spendCredit()
	} else {
		s.mustRetain(call)
	}
	if w != nil && w.class != t.label.class {
		return nil
	}
	return w
}

// bind is a function of its own so that a large arg escapes only here.
//
//go:noinline
func bind[A any](f func(*Task, A), arg A) func(*Task) { return func(t *Task) { f(t, arg) } }

// Context returns a context that is done when the Run is cancelled, has failed
// or has ended. Outside any Run it is done only when [Runtime.CloseContext] has
// run out of time. Loops and Runs that are given it use t's runtime.
func (t *Task) Context() context.Context {
	if t == nil || t.ctx == nil {
		panic(errNoTask)
	}
	return t.ctx
}

// Named returns a handle on the same Run whose tasks, and all that they spawn, are
// counted under a name, as in /threads/time/cumulative@parse. The empty name is
// none. Spawning through the result costs some tens of nanoseconds more than
// spawning through a task's own handle.
func (t *Task) Named(name string) *Task {
	s := t.scope()
	return &Task{label: s.labelOf(tags{measure.Name(name), t.label.class}), ctx: t.ctx}
}

// Fail makes the Run return err, unless it has failed already, and cancels its
// context. The calling task goes on. A nil err does nothing.
//
// Outside any Run, err goes to the [OnFailure] handler or, without one, is
// returned by [Runtime.Close]. Fail panics if the Run has ended.
func (t *Task) Fail(err error) {
	if err == nil {
		return
	}
	s := t.scope()
	s.mustRetain("Fail")
	defer s.release(1)
	s.fail(err)
}

// Worker returns the number of the worker that the caller runs on, from 0, or -1
// if the caller is on a spare worker or on none of this runtime's. It is meant
// for diagnosis: the answer holds until the task next waits or forks.
func (t *Task) Worker() int {
	return inline.Value(func() int {
		if t != nil {
			if t.owner.SurelyCaller() {
				return t.worker.index
			}
		}
		if w := t.callingWorker(); w != nil {
			return w.index
		}
		return -1
	})
}

// callingWorker returns the worker that the caller runs on, if it is one of t's runtime.
func (t *Task) callingWorker() *worker {
	if t != nil && t.owner.IsCaller() {
		return t.worker
	}
	return t.scope().rt.callingWorker()
}

func (t *Task) scope() *scope {
	if t == nil || t.label == nil {
		panic(errNoTask)
	}
	return t.label.scope
}
