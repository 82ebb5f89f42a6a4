//go:build amd64 && !race && !purego

package relaxed

// Int64 is a number with one writer at a time.
type Int64 struct{ value int64 }

// Load returns a recent value; for the writer, the latest.
func (w *Int64) Load() int64 { return w.value }

// Store sets the value.
func (w *Int64) Store(value int64) { w.value = value }

// Add adds to the value, and returns the sum.
func (w *Int64) Add(delta int64) int64 {
	w.value += delta
	return w.value
}

// Pointer is a pointer with one writer at a time.
type Pointer[T any] struct{ value *T }

// Load returns a recent value; for the writer, the latest.
func (w *Pointer[T]) Load() *T { return w.value }

// Store sets the value.
func (w *Pointer[T]) Store(value *T) { w.value = value }
