package wait

import "context"

// A Waiter is a task or a goroutine that waits, with a value that the thing it
// waits for keeps about it. Each Park is matched by exactly one Wake.
type Waiter[T any] struct {
	Value T

	task  Task
	woken chan struct{} // for an ordinary goroutine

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

// Park waits for Wake, which may have come already. lock is what the caller
// waits for, or nil if that is a signal.
func (w *Waiter[T]) Park(lock Lock) {
	if w.task != nil {
		w.task.Park(lock)
	} else {
		<-w.woken
	}
}

// ParkContext is Park with a way out. When ctx is done it calls withdraw, which
// either makes sure that no Wake will come, or returns false because one will.
// It reports whether the waiter was woken rather than withdrawn.
func (w *Waiter[T]) ParkContext(ctx context.Context, lock Lock, withdraw func() bool) (woken bool) {
	if ctx.Done() == nil {
		w.Park(lock)
		return true
	}
	withdrawn := false // written before Wake and read after Park
	stop := context.AfterFunc(ctx, func() {
		if withdraw() {
			withdrawn = true
			w.Wake()
		}
	})
	w.Park(lock)
	stop()
	return !withdrawn
}

// Wake ends the current or the next Park.
func (w *Waiter[T]) Wake() {
	if w.task != nil {
		w.task.Unpark()
	} else {
		w.woken <- struct{}{}
	}
}

// A Queue holds waiters in order of arrival. Its user serializes the calls.
type Queue[T any] struct{ first, last *Waiter[T] }

// First returns the waiter that came first, or nil.
func (q *Queue[T]) First() *Waiter[T] { return q.first }

// Alone reports whether w is the only waiter.
func (q *Queue[T]) Alone(w *Waiter[T]) bool { return q.first == w && q.last == w }

// Add puts a waiter at the end.
func (q *Queue[T]) Add(w *Waiter[T]) {
	w.queued, w.prev = true, q.last
	if q.last == nil {
		q.first = w
	} else {
		q.last.next = w
	}
	q.last = w
}

// Remove takes a waiter out, and reports whether it was still in.
func (q *Queue[T]) Remove(w *Waiter[T]) bool {
	if !w.queued {
		return false
	}
	if w.prev == nil {
		q.first = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		q.last = w.prev
	} else {
		w.next.prev = w.prev
	}
	w.queued, w.prev, w.next = false, nil, nil
	return true
}
