package lock

import (
	"context"
	"sync/atomic"
)

// A Once runs one function, and can stand in for a [sync.Once]. The zero value
// has run nothing, and a Once must not be copied after first use.
//
// Tasks that come while the function runs are suspended, so it may itself use
// every worker. Their wait is reported under /waits.
type Once struct {
	begun atomic.Bool
	ended Event
}

// NewOnce returns a Once that has run nothing.
func NewOnce(name ...string) *Once { return withName(new(Once), name) }

// SetName names the Once, by the rules of [Event.SetName].
func (o *Once) SetName(name string) { o.ended.name.set("a Once", name) }

// Do runs f if this is the first call, and otherwise waits until the first
// call's function has ended, which happens before any Do returns.
//
// A function that panics has had its run: the panic goes to its own caller, and
// the other calls return. A function that calls Do on the same Once never ends.
func (o *Once) Do(f func()) {
	if !o.ended.IsSet() {
		o.runOrWait(f)
	}
	o.ended.paths.Leave()
}

func (o *Once) runOrWait(f func()) {
	if o.begun.Swap(true) {
		_ = o.ended.Wait(context.Background()) // that context is never done
		return
	}
	defer o.ended.Set()
	needFunction(f != nil, "Once.Do")
	f()
}

// OnceFunc is [sync.OnceFunc] on a [Once]: the function that it returns runs f
// at its first call, and if f panics, every call panics with that value.
func OnceFunc(f func()) func() {
	needFunction(f != nil, "OnceFunc")
	m := &memo[struct{}]{compute: func() struct{} { f(); return struct{}{} }}
	return func() { m.get() }
}

// OnceValue is [OnceFunc] for a function with a result, which every call returns.
func OnceValue[T any](f func() T) func() T {
	needFunction(f != nil, "OnceValue")
	return (&memo[T]{compute: f}).get
}

// OnceValues is [OnceValue] for a function with two results.
func OnceValues[A, B any](f func() (A, B)) func() (A, B) {
	needFunction(f != nil, "OnceValues")
	type pair struct {
		a A
		b B
	}
	m := &memo[pair]{compute: func() (p pair) { p.a, p.b = f(); return p }}
	return func() (A, B) {
		p := m.get()
		return p.a, p.b
	}
}

// A memo keeps how a function ended. once orders the other fields.
type memo[T any] struct {
	once    Once
	compute func() T
	result  T
	failure any // what to panic with, if compute did not return
}

func (m *memo[T]) get() T {
	m.once.Do(m.fill)
	if m.failure != nil {
		panic(m.failure)
	}
	return m.result
}

func (m *memo[T]) fill() {
	m.failure = "lock: a run-once function called runtime.Goexit, and so has no result"
	defer func() {
		m.compute = nil // frees what it captured
		if value := recover(); value != nil {
			m.failure = value
			panic(value) // from here, the trace still shows compute
		}
	}()
	m.result = m.compute()
	m.failure = nil
}
