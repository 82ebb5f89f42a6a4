package sched

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/wait"
)

// A Local is a set of values, about one for each worker, that tasks can update
// without a lock and that are combined at the end. It must not be copied.
type Local[T any] struct {
	// New makes a value. If it is nil, values start as zero.
	New func() T

	byWorker atomic.Pointer[[]*localValue[T]] // replaced under mu; may have gaps

	mu  sync.Mutex
	all []*localValue[T]
}

type localValue[T any] struct {
	_     cpu.CacheLinePad
	inUse atomic.Bool // orders each user after the previous one
	value T
	_     cpu.CacheLinePad
}

// With calls f with a value that nobody else uses until f returns: that of the
// caller's worker, or else a free or new one. So f may wait, and any goroutine
// may call With.
func (l *Local[T]) With(f func(*T)) {
	if f == nil {
		panic(errNilFunction("With"))
	}
	worker := wait.WorkerOf(wait.Current()).Index
	v := l.ofWorker(worker)
	if v == nil || v.inUse.Swap(true) {
		v = l.takeOther(worker, v == nil)
	}
	defer v.inUse.Store(false)
	f(&v.value)
}

func (l *Local[T]) ofWorker(worker int) *localValue[T] {
	if values := l.byWorker.Load(); values != nil && uint(worker) < uint(len(*values)) {
		return (*values)[worker]
	}
	return nil
}

// takeOther returns a value in use. A worker that has none gets a new one to keep.
func (l *Local[T]) takeOther(worker int, hasNone bool) *localValue[T] {
	keep := hasNone && worker >= 0
	if !keep {
		for _, v := range slices.Backward(l.values()) {
			if !v.inUse.Load() && !v.inUse.Swap(true) {
				return v
			}
		}
	}
	v := new(localValue[T])
	if l.New != nil {
		v.value = l.New()
	}
	v.inUse.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, v)
	if keep {
		values := make([]*localValue[T], worker+1)
		if old := l.byWorker.Load(); old != nil {
			values = append(slices.Clone(*old), values[min(len(*old), worker+1):]...)
		}
		values[worker] = v
		l.byWorker.Store(&values)
	}
	return v
}

func (l *Local[T]) values() []*localValue[T] {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.all
}

// checkUnused panics if a call of With is running. It comes after the values are
// read: before, its loads would order that read, and hide a race from the detector.
func (l *Local[T]) checkUnused(call string) {
	if slices.ContainsFunc(l.values(), func(v *localValue[T]) bool { return v.inUse.Load() }) {
		panic("sched: Local." + call + " while a call of With is running; wait for the tasks first, with sched.Run or a loop of package par")
	}
}

// All yields every value, in no particular order. No call of With may be running;
// it panics if it finds one.
func (l *Local[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, v := range l.values() {
			if !yield(&v.value) {
				return
			}
		}
		l.checkUnused("All")
	}
}

// Combine folds the values into one with f, in no particular order. If there is
// none, it returns a new one. No call of With may be running; it panics if it finds one.
func (l *Local[T]) Combine(f func(a, b T) T) (combined T) {
	if f == nil {
		panic(errNilFunction("Combine"))
	}
	values := l.values()
	if len(values) == 0 && l.New != nil {
		return l.New()
	}
	for i, v := range values {
		if i == 0 {
			combined = v.value
		} else {
			combined = f(combined, v.value)
		}
	}
	l.checkUnused("Combine")
	return combined
}
