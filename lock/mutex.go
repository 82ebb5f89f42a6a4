package lock

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/internal/measure"
)

// The bits of Mutex.state. The others are set only with locked, and send Unlock
// to its slow path.
const (
	locked = 1 << iota
	timed  // this hold is being timed
	handed // the holder is a waiter that has yet to run; it clears this
	queued // the first waiter is asleep; it changes only under contention.guard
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

// NewMutex returns an unlocked mutex. If it is given a name, it reports under
// /locks/...@name. Mutexes of one name share one set of counters.
func NewMutex(name ...string) *Mutex { return withName(new(Mutex), name) }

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
// mutex, or was already, it takes nothing and returns [context.Cause].
func (m *Mutex) LockContext(ctx context.Context) error {
	if err := checkContext(ctx, "Mutex.LockContext"); err != nil || m.TryLock() {
		return err
	}
	return m.contend(ctx)
}

// TryLock takes the mutex if it is free, and reports whether it did.
func (m *Mutex) TryLock() bool {
	if !m.take() {
		return false
	}
	if m.meter != nil && m.meter.Acquire() {
		m.sample(false)
	}
	return true
}

// Unlock frees the mutex. It panics if the mutex is not locked.
func (m *Mutex) Unlock() { m.unlock(unlockSlow) }

func (m *Mutex) unlock(slow func(m *Mutex)) {
	if m.meter != nil && m.meter.Probed() || !m.state.CompareAndSwap(locked, 0) {
		slow(m)
	}
}

// take locks the mutex if it is free. It looks first, so that a waiter does not
// take the cache line from the holder.
func (m *Mutex) take() bool { return m.state.Load() == 0 && m.state.CompareAndSwap(0, locked) }

// sample has the hold timed, and its holder known, if the meter or the caller wants that.
func (m *Mutex) sample(insist bool) {
	if m.meter.Sample(insist) {
		m.state.Or(timed)
		m.contention.Load().holder.setToCaller()
		m.meter.BeginHold()
	}
}
