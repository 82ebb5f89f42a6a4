// Package wait is where locks and the scheduler meet. It tells who is calling,
// and makes that caller wait: a task by suspending it, and any other goroutine
// by blocking it.
package wait

import (
	"sync"
	"sync/atomic"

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

// A Slot holds the task that one goroutine is, if any. Only that goroutine writes it.
type Slot struct {
	id   goruntime.ID
	task atomic.Pointer[Task]
}

// slots stay where Go uses an ID again, so that adopting a short goroutine is one lookup.
var slots sync.Map // goruntime.ID → *Slot

func slotOf(id goruntime.ID) *Slot {
	entry, _ := slots.Load(id)
	slot, _ := entry.(*Slot)
	return slot
}

// Adopt makes the calling goroutine known as a task, until Disown. *t must not change.
func Adopt(t *Task) *Slot {
	id := goruntime.Current()
	slot := slotOf(id)
	if slot == nil {
		slot = &Slot{id: id}
		slots.Store(id, slot)
	}
	slot.task.Store(t)
	return slot
}

// Disown undoes Adopt.
func (s *Slot) Disown() {
	if s.task.Store(nil); !goruntime.ReusesIDs {
		slots.Delete(s.id)
	}
}

func (s *Slot) load() Task {
	if s != nil {
		if task := s.task.Load(); task != nil {
			return *task
		}
	}
	return nil
}

// Current returns the calling task, or nil for an ordinary goroutine.
func Current() Task { return TaskOf(goruntime.Current()) }

// TaskOf returns the task that a goroutine is, or nil.
func TaskOf(id goruntime.ID) Task { return slotOf(id).load() }

// Tasks yields every goroutine that has been adopted.
func Tasks(yield func(goruntime.ID, Task) bool) {
	slots.Range(func(_, entry any) bool {
		slot, _ := entry.(*Slot)
		task := slot.load()
		return task == nil || yield(slot.id, task)
	})
}

// WorkerOf names the worker of a task, and is External for nil.
func WorkerOf(t Task) reading.WorkerID {
	if t == nil {
		return reading.External
	}
	return t.WorkerID()
}
