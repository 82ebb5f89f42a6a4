package sched

import (
	"context"

	"github.com/spindle/spindle/internal/goroutine"
)

// A Task is a task's handle on the Run that it belongs to.
//
// It may be captured by other tasks and by goroutines, and used from any of
// them until that Run has ended. Spawning is fastest with the handle that the
// running task was given.
type Task struct {
	scope  *scope
	worker *worker

	// owner is the runner on worker, for as long as its tasks belong to scope. So
	// a caller that is the owner may use the worker's queue.
	owner goroutine.Owner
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
	if t == nil || f == nil || !t.owner.SurelyCaller() && !t.owner.IsCaller() {
		applyFromElsewhere(t, f, arg)
		return
	}
	// This is w.push(newJob(...)) written out, for Go inlines neither.
	w := t.worker
	w.spendCredit()
	pool, ok := w.latestFrames.(*frames[A])
	if !ok || pool.free == nil || w.deque.Full() {
		pool = prepareFrames[A](w)
	}
	w.deque.PushInRoom(pool.fill(t.scope, f, arg))
	w.rt.idle.Notify()
}

// applyFromElsewhere serves a handle that was captured, or whose task has moved
// to another worker.
func applyFromElsewhere[A any](t *Task, f func(*Task, A), arg A) {
	if f == nil {
		panic(errNilFunction("Apply"))
	}
	s := t.checkedScope()
	if w := s.rt.callingWorker(); w != nil && w.scope == s {
		Apply(w.task, f, arg)
		return
	}
	s.mustRetain("Apply")
	s.submit(bind(f, arg))
}

// bind is a function of its own so that a large arg escapes only here.
//
//go:noinline
func bind[A any](f func(*Task, A), arg A) func(*Task) { return func(t *Task) { f(t, arg) } }

// Context returns a context that is done when the Run is cancelled, has failed
// or has ended. Outside any Run it is never done.
func (t *Task) Context() context.Context { return t.checkedScope().ctx }

// Fail makes the Run return err, unless it has failed already, and cancels its
// context. The calling task goes on. A nil err does nothing.
//
// Outside any Run, err goes to the [OnFailure] handler or, without one, is
// returned by [Runtime.Close]. Fail panics if the Run has ended.
func (t *Task) Fail(err error) {
	if err == nil {
		return
	}
	s := t.checkedScope()
	s.mustRetain("Fail")
	defer s.release(1)
	s.fail(err)
}

// Worker returns the number of the worker that the caller runs on, from 0, or -1
// if the caller is not on one of this runtime's workers. It is meant for
// diagnosis: the answer holds until the task next waits.
func (t *Task) Worker() int {
	if t != nil && t.owner.SurelyCaller() {
		return t.worker.index
	}
	return t.findWorker()
}

func (t *Task) findWorker() int {
	if t != nil && t.owner.IsCaller() {
		return t.worker.index
	}
	if w := t.checkedScope().rt.callingWorker(); w != nil {
		return w.index
	}
	return -1
}

func (t *Task) checkedScope() *scope {
	if t == nil || t.scope == nil {
		panic(errNoTask)
	}
	return t.scope
}
