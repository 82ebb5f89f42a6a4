package wait

// A Queue holds waiters in order of arrival. Its user serializes the calls.
type Queue[T any] struct {
	first, last *Waiter[T]
	length      int
}

// Len returns the number of waiters.
func (q *Queue[T]) Len() int { return q.length }

// First returns the waiter that came first, or nil.
func (q *Queue[T]) First() *Waiter[T] { return q.first }

// Add puts a waiter at the end.
func (q *Queue[T]) Add(w *Waiter[T]) {
	w.queued, w.prev = true, q.last
	if q.last == nil {
		q.first = w
	} else {
		q.last.next = w
	}
	q.last = w
	q.length++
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
	q.length--
	return true
}
