//go:build !amd64 || race || purego

package relaxed

import "sync/atomic"

// Int64 is a number with one writer at a time.
type Int64 struct{ atomic.Int64 }

// Add adds to the value, and returns the sum. One writer needs no atomic addition.
func (w *Int64) Add(delta int64) int64 {
	sum := w.Load() + delta
	w.Store(sum)
	return sum
}

// Pointer is a pointer with one writer at a time.
type Pointer[T any] = atomic.Pointer[T]
