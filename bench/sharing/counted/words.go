package counted

import "sync"

// The stand-ins have the sizes of what they replace, so fields keep their cache lines. Plain
// accesses are atomic here: one goroutine runs at a time, and is preempted only at calls.

// A Word stands in for an atomic or relaxed pointer, and is the base of the others.
type Word[T comparable] struct{ value T }

// Load is free.
func (w *Word[T]) Load() T { return w.value }

// Store is one write.
func (w *Word[T]) Store(value T) {
	write(w, 0)
	w.value = value
}

// Swap is one write.
func (w *Word[T]) Swap(value T) (old T) {
	write(w, 0)
	old, w.value = w.value, value
	return old
}

// CompareAndSwap is one write even if it fails, since it takes the line either way.
func (w *Word[T]) CompareAndSwap(old, value T) bool {
	if write(w, 0); w.value != old {
		return false
	}
	w.value = value
	return true
}

// Pointer stands in for an atomic or relaxed pointer.
type Pointer[T any] struct{ Word[*T] }

// Bool stands in for an atomic flag.
type Bool struct {
	_ [0]uint32
	Word[bool]
}

// Integer stands in for an atomic or relaxed number.
type Integer[T int32 | int64 | uint32 | uint64 | uintptr] struct{ Word[T] }

// Add is one write.
func (w *Integer[T]) Add(delta T) T {
	write(w, 0)
	w.value += delta
	return w.value
}

// Inc is one write.
func (w *Integer[T]) Inc() T {
	write(w, 0)
	w.value++
	return w.value
}

// Dec is one write.
func (w *Integer[T]) Dec() T {
	write(w, 0)
	w.value--
	return w.value
}

// Or is one write.
func (w *Integer[T]) Or(mask T) (old T) {
	write(w, 0)
	old, w.value = w.value, w.value|mask
	return old
}

// And is one write.
func (w *Integer[T]) And(mask T) (old T) {
	write(w, 0)
	old, w.value = w.value, w.value&mask
	return old
}

// Mutex stands in for sync.Mutex. No time passes while a worker holds one.
type Mutex struct{ mu sync.Mutex }

// Lock is one write and one lock.
func (m *Mutex) Lock() {
	write(m, +1)
	m.mu.Lock()
}

// TryLock is Lock, since the holder is about to let go.
func (m *Mutex) TryLock() bool {
	write(m, +1)
	m.mu.Lock()
	return true
}

// Unlock is one write.
func (m *Mutex) Unlock() {
	write(m, -1)
	m.mu.Unlock()
}
