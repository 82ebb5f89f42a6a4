package sched

import (
	"context"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/inline"
)

// A Task is a task's handle on the Run that it belongs to.
//
// It may be captured by other tasks and by goroutines, and used from any of
// them until that Run has ended. Spawning is fastest with the handle that the
// running task was given.
type Task struct{ handle engine.Task }

func taskOf(handle *engine.Task) *Task { return goruntime.Whole[Task](handle) }

// check panics for a handle that no runtime has made.
func (t *Task) check() *engine.Task {
	if t == nil || t.handle.Label == nil {
		panic(errNoTask)
	}
	return &t.handle
}

// Context returns a context that is done when the Run is cancelled, has failed
// or has ended. Outside any Run it is done only when [Runtime.CloseContext] has
// run out of time. Loops and Runs that are given it use t's runtime.
func (t *Task) Context() context.Context { return t.check().Ctx }

// Named returns a handle on the same Run whose tasks, and all that they spawn, are
// counted under a name, as in /threads/time/cumulative@parse. The empty name is
// none. Spawning through the result costs some tens of nanoseconds more than
// spawning through a task's own handle.
func (t *Task) Named(name string) *Task {
	return &Task{engine.Task{Label: t.check().Label.Named(name), Ctx: t.handle.Ctx}}
}

// In returns a handle on the same Run whose tasks, and all that they spawn, are of a
// [Class]. It panics if the runtime has no such class.
func (t *Task) In(class string) *Task {
	label, err := t.check().Label.In(class)
	if err != nil {
		panic(err)
	}
	return &Task{engine.Task{Label: label, Ctx: t.handle.Ctx}}
}

// Fail makes the Run return err, unless it has failed already, and cancels its
// context. The calling task goes on. A nil err does nothing.
//
// Outside any Run, err goes to the [OnFailure] handler or, without one, is
// returned by [Runtime.Close]. Fail panics if the Run has ended.
func (t *Task) Fail(err error) {
	if err != nil {
		t.check().Label.Fail(err)
	}
}

// Worker returns the number of the worker that the caller runs on, from 0, or -1 if the caller
// is on none of this runtime's: it is a goroutine, or a task whose worker went on while it blocked.
// It is meant for diagnosis: the answer holds until the task next waits, blocks or forks.
func (t *Task) Worker() int {
	return inline.Value(func() int {
		if t != nil {
			if h := &t.handle; h.Owner.SurelyCaller() && h.Hold.Held() {
				return h.Worker.Index
			}
		}
		return t.check().WorkerIndex()
	})
}

// Workers returns the number of workers in t's pool.
func (t *Task) Workers() int { return t.check().Label.Pool().Workers() }
