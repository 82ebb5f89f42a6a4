package explore

import (
	"slices"
	"sync"
)

// A cell is the history of the thread that last wrote a place, as of that write.
type cell struct {
	written hash
	in      *run // a variable may outlive a run
}

func (t *thread) read(c *cell) {
	if c.in != current {
		*c = cell{in: current}
	}
	t.history = t.history.mix(c.written)
}

// write is a full barrier, as every synchronizing write is on amd64.
func (t *thread) write(c *cell) {
	t.fence()
	t.read(c)
	c.written = t.history
}

// A word has the methods that all atomics share.
type word[T comparable] struct {
	cell  cell
	value T
}

func (w *word[T]) Load() T {
	step(nil).read(&w.cell)
	noteValue("loads", w.value)
	return w.value
}

func (w *word[T]) Store(value T) { w.Swap(value) }

func (w *word[T]) Swap(value T) (old T) { return w.update(func(T) T { return value }) }

func (w *word[T]) CompareAndSwap(old, value T) bool {
	t := step(nil)
	if w.value != old {
		t.fence()
		t.read(&w.cell)
		noteValue("fails CAS at", w.value)
		return false
	}
	t.write(&w.cell)
	w.value = value
	noteValue("CASes to", value)
	return true
}

func (w *word[T]) update(change func(T) T) (old T) {
	step(nil).write(&w.cell)
	old, w.value = w.value, change(w.value)
	noteValue("stores", w.value)
	return old
}

type integer interface {
	int32 | int64 | uint32 | uint64 | uintptr
}

// An Integer stands in for the integers of sync/atomic.
type Integer[T integer] struct{ word[T] }

// Add returns the sum.
func (n *Integer[T]) Add(delta T) T { return n.update(func(v T) T { return v + delta }) + delta }

// And returns the old value.
func (n *Integer[T]) And(mask T) T { return n.update(func(v T) T { return v & mask }) }

// Or returns the old value.
func (n *Integer[T]) Or(mask T) T { return n.update(func(v T) T { return v | mask }) }

// A Bool stands in for atomic.Bool.
type Bool struct{ word[bool] }

// A Pointer stands in for atomic.Pointer.
type Pointer[T any] struct{ word[*T] }

// A bufferedStore has yet to reach memory. Stores leave a thread's buffer in
// order, as on amd64: at its next barrier, or when another thread sees one.
type bufferedStore struct {
	to      committer
	history hash
}

type committer interface {
	commit(history hash)
}

func (t *thread) fence() { t.drain(len(t.buffered)) }

// Barrier shows every thread's buffered stores, as stopping the world does. Those since a thread's
// last step may stay, for it may have been stopped before it made them.
func Barrier() {
	t := step(nil)
	for _, other := range current.threads {
		made := max(len(other.buffered)-other.fresh, 0)
		for _, store := range other.buffered[:made] {
			t.history = t.history.mix(store.history)
		}
		other.drain(made)
	}
}

// release is a barrier that is a step only if it has stores to show.
func (t *thread) release() {
	if len(t.buffered) > 0 {
		step(nil).fence()
	}
}

func (t *thread) drain(count int) {
	if count == 0 {
		return
	}
	for _, store := range t.buffered[:count] {
		store.to.commit(store.history)
	}
	t.buffered = slices.Delete(t.buffered, 0, count)
}

// A Relaxed stands in for the words of package relaxed, which have one writer at
// a time.
type Relaxed[T any] struct {
	cell    cell
	value   T
	writer  *thread // whose buffer the pending values are in
	pending []T
}

// Store is no step: others may see it at any time up to the next barrier.
func (w *Relaxed[T]) Store(value T) {
	t := current.running
	Assert(len(w.pending) == 0 || w.writer == t, "a relaxed word has one writer at a time")
	t.read(&w.cell)
	w.writer, w.pending = t, append(w.pending, value)
	t.buffered = append(t.buffered, bufferedStore{w, t.history})
	t.fresh++
	noteValue("buffers", value)
}

func (w *Relaxed[T]) commit(history hash) {
	w.value, w.cell = w.pending[0], cell{history, current}
	w.pending = slices.Delete(w.pending, 0, 1)
}

// Load sees the caller's latest store, or any number of another's pending ones.
func (w *Relaxed[T]) Load() T {
	t := step(nil)
	if n := len(w.pending); n > 0 && w.writer == t {
		noteValue("loads", w.pending[n-1])
		return w.pending[n-1]
	}
	for unseen := len(w.pending) - current.decide(len(w.pending)+1); len(w.pending) > unseen; {
		w.writer.drain(1)
	}
	t.read(&w.cell)
	noteValue("loads", w.value)
	return w.value
}

// A RelaxedInt64 stands in for relaxed.Int64.
type RelaxedInt64 struct{ Relaxed[int64] }

// Add returns the sum.
func (w *RelaxedInt64) Add(delta int64) int64 {
	sum := w.Load() + delta
	w.Store(sum)
	return sum
}

// A RelaxedPointer stands in for relaxed.Pointer.
type RelaxedPointer[T any] = Relaxed[*T]

// A Mutex stands in for sync.Mutex.
type Mutex struct {
	cell   cell
	heldIn *run
}

func (m *Mutex) ready() bool { return m.heldIn != current }

// Lock waits until the mutex is free.
func (m *Mutex) Lock() {
	step(m).write(&m.cell)
	m.heldIn = current
	Note("locks")
}

// Unlock needs no step of its own: all that a delay could do is keep others waiting.
func (m *Mutex) Unlock() {
	if current.over {
		return
	}
	Assert(!m.ready(), "only a locked mutex is unlocked")
	current.running.release()
	current.running.write(&m.cell)
	m.heldIn = nil
	Note("unlocks")
}

// A Map stands in for a sync.Map that holds no protocol's state, so it has no steps. Each run
// finds it empty, since one that is cut short leaves its entries behind.
type Map struct {
	entries sync.Map
	in      *run
}

func (m *Map) ofThisRun() *sync.Map {
	if m.in != current {
		m.in = current
		m.entries.Clear()
	}
	return &m.entries
}

// Load returns the value of a key.
func (m *Map) Load(key any) (value any, found bool) { return m.ofThisRun().Load(key) }

// Store sets the value of a key.
func (m *Map) Store(key, value any) { m.ofThisRun().Store(key, value) }

// Delete removes a key.
func (m *Map) Delete(key any) { m.ofThisRun().Delete(key) }

// Range yields the entries.
func (m *Map) Range(yield func(key, value any) bool) { m.ofThisRun().Range(yield) }
