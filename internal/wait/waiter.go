package wait

import (
	"context"
	"sync/atomic"
)

// A Waiter is a task or a goroutine that waits, with a value that the thing it
// waits for keeps about it. Each Park is matched by exactly one Wake.
type Waiter[T any] struct {
	Value T

	task  Task
	woken chan struct{} // for an ordinary goroutine

	// lead is a task's Wakes less its Parks. An early Wake is kept here, not in
	// the task, which may yet wait for something else on its way to Park: in a
	// Locker's or a Context's methods, for example.
	lead      atomic.Int32
	withdrawn bool // written before Wake and read after Park

	queued     bool // these three belong to the Queue
	prev, next *Waiter[T]
}

// NewWaiter returns a waiter for the caller, who is the given task or, if that
// is nil, an ordinary goroutine.
func NewWaiter[T any](caller Task) *Waiter[T] {
	w := &Waiter[T]{task: caller}
	if caller == nil {
		w.woken = make(chan struct{}, 1)
	}
	return w
}

// Task returns the task that waits, or nil for an ordinary goroutine.
func (w *Waiter[T]) Task() Task { return w.task }

// Park waits for Wake, which may have come already. lock is what the caller
// waits for, or nil if that is a signal.
func (w *Waiter[T]) Park(lock Lock) {
	if w.task == nil {
		<-w.woken
	} else if w.lead.Add(-1) < 0 {
		w.task.Park(lock)
	}
}

// ParkContext is Park with a way out. When ctx is done it calls withdraw, which
// either makes sure that no Wake will come, or returns false because one will.
// It reports whether the waiter was woken rather than withdrawn.
//
// withdraw may be called on another goroutine, even after ParkContext has
// returned. If it succeeds then, it ends the waiter's next ParkContext.
func (w *Waiter[T]) ParkContext(ctx context.Context, lock Lock, withdraw func() bool) (woken bool) {
	switch done := ctx.Done(); {
	case done == nil:
	case w.task == nil:
		select {
		case <-w.woken:
			return true
		case <-done:
			if withdraw() {
				return false
			}
		}
	default:
		stop := context.AfterFunc(ctx, func() {
			if withdraw() {
				w.withdrawn = true
				w.Wake()
			}
		})
		defer stop()
		w.task.Note().Context = ctx
	}
	if w.Park(lock); w.task != nil {
		note := w.task.Note()
		note.Context, note.Signal = nil, nil
	}
	return !w.withdrawn
}

// Wake ends the current or the next Park.
func (w *Waiter[T]) Wake() {
	if w.task == nil {
		w.woken <- struct{}{}
	} else if w.lead.Add(1) == 0 {
		w.task.Unpark()
	}
}
