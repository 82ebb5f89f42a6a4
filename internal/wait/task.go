// Package wait is where locks and the scheduler meet. It tells who is calling,
// and makes that caller wait: a task by suspending it, and any other goroutine
// by blocking it.
package wait

import (
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A Task is a goroutine that the scheduler runs tasks on. Only the goroutine
// itself calls its methods, but for Unpark and Parked.
type Task interface {
	// Park waits for one Unpark, which may have come already. lock is what the
	// task waits for, or nil if that is a signal.
	Park(lock Lock)
	// Unpark ends the current or the next Park.
	Unpark()
	// Parked reports whether the task is suspended.
	Parked() bool

	// BeginSpin reports whether another worker could release a lock while this
	// one spins. If so, the time until EndSpin goes to that lock.
	BeginSpin(lock *measure.Row, now int64) bool
	EndSpin(now int64)

	// WorkerID names the worker that runs the task now.
	WorkerID() reading.WorkerID
	// Note returns what the task leaves for reports. Anyone may call it.
	Note() *Note
}

// A Lock is what the scheduler needs to know of a lock that tasks wait for.
type Lock interface {
	Row() *measure.Row
	// Progressing reports whether the waiters can expect their turn even if no
	// new task is started.
	Progressing(now int64) bool
}

// An Entry says which task a goroutine is. It does not change while it is adopted.
type Entry struct {
	Task Task
	// Lazy, in place of Task, makes that when the goroutine first needs to be one, and adopts it.
	Lazy interface{ Become() Task }
}

var entries goruntime.Locals[Entry]

// Adopt makes the calling goroutine known as a task, until it calls Disown.
func Adopt(e *Entry) { entries.Set(e) }

// Disown undoes Adopt.
func Disown() { entries.Set(nil) }

// Current returns the calling task, or nil for an ordinary goroutine.
func Current() Task {
	switch e := entries.Of(goruntime.Current()); {
	case e == nil:
		return nil
	case e.Task == nil:
		return e.Lazy.Become()
	default:
		return e.Task
	}
}

// TaskOf returns the task that a goroutine is, or nil.
func TaskOf(id goruntime.ID) Task {
	if e := entries.Of(id); e != nil {
		return e.Task
	}
	return nil
}

// Tasks yields every task.
func Tasks(yield func(Task) bool) {
	entries.All(func(e *Entry) bool { return e.Task == nil || yield(e.Task) })
}

// WorkerOf names the worker of a task, and is External for nil.
func WorkerOf(t Task) reading.WorkerID {
	if t == nil {
		return reading.External
	}
	return t.WorkerID()
}
