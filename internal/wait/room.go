package wait

import "sync"

// A Room is a queue of waiters, with a mutex that also guards whatever they
// wait for. A waiter leaves in one of two ways, and the mutex decides which: it
// is dismissed and woken, or it withdraws. The zero value is empty.
//
// All methods but Lock need the room locked.
type Room[T any] struct {
	mu      sync.Mutex
	waiters Queue[T]

	// Dismissed and not yet woken, linked by next. Waking can enter the kernel, so
	// it is left until mu is free.
	firstOut, lastOut *Waiter[T]
}

// Lock locks the room. The caller must not park before Unlock.
func (r *Room[T]) Lock() { r.mu.Lock() }

// Unlock unlocks the room, and wakes those who were dismissed, in that order.
func (r *Room[T]) Unlock() {
	w := r.firstOut
	r.firstOut, r.lastOut = nil, nil
	r.mu.Unlock()
	for w != nil {
		next := w.next
		w.next = nil
		w.Wake()
		w = next
	}
}

// Len returns the number of waiters.
func (r *Room[T]) Len() int { return r.waiters.Len() }

// First returns the waiter that came first, or nil.
func (r *Room[T]) First() *Waiter[T] { return r.waiters.First() }

// Enter queues the caller, who must then unlock the room and park.
func (r *Room[T]) Enter(caller Task, value T) *Waiter[T] {
	w := NewWaiter[T](caller)
	w.Value = value
	r.waiters.Add(w)
	return w
}

// Add is Enter for a waiter that the caller has made.
func (r *Room[T]) Add(w *Waiter[T]) { r.waiters.Add(w) }

// Withdraw takes a waiter out, unless it has been dismissed.
func (r *Room[T]) Withdraw(w *Waiter[T]) bool { return r.waiters.Remove(w) }

// Dismiss takes out the first waiter, if any, for Unlock to wake. Until then the
// caller may use its Value.
func (r *Room[T]) Dismiss() *Waiter[T] {
	w := r.First()
	if w == nil {
		return nil
	}
	r.waiters.Remove(w)
	if r.lastOut == nil {
		r.firstOut = w
	} else {
		r.lastOut.next = w
	}
	r.lastOut = w
	return w
}

// DismissAll dismisses every waiter.
func (r *Room[T]) DismissAll() {
	for range r.Len() {
		r.Dismiss()
	}
}
