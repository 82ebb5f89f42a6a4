package mesh

import (
	"sync"
	"sync/atomic"
	"time"
)

// A lease is the time until which this locality cannot have been declared lost.
// Handlers run only within it. So a process that wakes from a long stop does not
// act on the messages that wait in its socket ahead of the eviction.
type lease struct {
	epoch time.Time
	until atomic.Int64 // since the epoch; written under mu

	mu      sync.Mutex
	changed sync.Cond
	revoked bool
}

func newLease() *lease {
	l := &lease{epoch: time.Now()}
	l.changed.L = &l.mu
	return l
}

// now is on Go's clock, as the heartbeats' timer is.
func (l *lease) now() int64 { return int64(time.Since(l.epoch)) }

func (l *lease) valid() bool { return l.now() < l.until.Load() }

// await returns true once the lease is valid, or false if it never will be.
func (l *lease) await() bool {
	if l.valid() {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for !l.revoked && !l.valid() {
		l.changed.Wait()
	}
	return !l.revoked
}

func (l *lease) extend(until int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.revoked {
		l.until.Store(until)
		l.changed.Broadcast()
	}
}

func (l *lease) revoke() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revoked = true
	l.until.Store(0)
	l.changed.Broadcast()
}
