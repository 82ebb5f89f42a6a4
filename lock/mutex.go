package lock

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/wait"
)

// The bits of Mutex.state. Any but locked sends Lock and Unlock to their slow
// paths.
const (
	locked = 1 << iota
	timed  // this hold is being timed; set only while locked, cleared with it
	handed // the holder is a waiter that has yet to run; it clears this

	// These two change only under contention.guard.
	queued // the queue is not empty
	woken  // the first in the queue is awake and competing
)

// A Mutex is a mutual exclusion lock that can stand in for a [sync.Mutex]. The
// zero value is unlocked, and a Mutex must not be copied after first use.
//
// Each Unlock happens before the next Lock returns, as in the Go memory model.
// The lock belongs to nobody: one task or goroutine may lock it and another
// unlock it. Newcomers may overtake waiters, until the first waiter has waited
// a millisecond.
//
// A named mutex is measured from the start. One without a name is measured from
// its first contention, under the file and line of that call.
type Mutex struct {
	state      atomic.Uint32
	contention named[contention, *contention]

	// meter is contention's, one load nearer. SetName or a holder writes it.
	meter *measure.Meter
}

// NewMutex returns an unlocked mutex that reports under /locks/...@name.
// Mutexes of one name share one set of counters.
func NewMutex(name string) *Mutex {
	m := new(Mutex)
	m.SetName(name)
	return m
}

// SetName names a mutex that is a variable or a field. Call it once, before the
// first Lock; it panics if the mutex already reports under a name. The empty
// name leaves the mutex unnamed.
func (m *Mutex) SetName(name string) {
	if m.contention.setName("a mutex", name, newContention) {
		m.meter = m.contention.Load().meter
	}
}

// Lock waits until the mutex is free, and takes it. It waits even when the
// calling task's Run has been cancelled.
func (m *Mutex) Lock() { m.lock(lockSlow) }

// lock takes its slow path as a parameter, because Go charges less for such a call
// when it decides what to inline (TestFastPathsAreInlined).
func (m *Mutex) lock(slow func(m *Mutex, holding bool)) {
	if holding := m.state.CompareAndSwap(0, locked); !holding || m.meter != nil && m.meter.Acquire() {
		slow(m, holding)
	}
}

// LockContext is Lock with a way out: if ctx is done before the caller has the
// mutex, it returns [context.Cause]. A free mutex is taken even if ctx is done.
func (m *Mutex) LockContext(ctx context.Context) error {
	needContext(ctx, "Mutex.LockContext")
	if m.TryLock() {
		return nil
	}
	return m.contend(ctx)
}

// TryLock takes the mutex if it is free, and reports whether it did.
func (m *Mutex) TryLock() bool {
	if !m.take() {
		return false
	}
	if m.meter != nil && m.meter.Acquire() {
		m.timeHold()
	}
	return true
}

// Unlock frees the mutex. It panics if the mutex is not locked.
func (m *Mutex) Unlock() {
	if !m.state.CompareAndSwap(locked, 0) {
		m.unlockSlow()
	}
}

// take sets the locked bit, unless it is set.
func (m *Mutex) take() bool {
	for {
		state := m.state.Load()
		if state&locked != 0 {
			return false
		}
		if m.state.CompareAndSwap(state, state|locked) {
			return true
		}
	}
}

func (m *Mutex) timeHold() {
	m.state.Or(timed)
	holder := goruntime.Current()
	m.contention.Load().holder.Store(int64(holder))
	m.meter.BeginHold(holder, wait.SerialOf(holder))
}
