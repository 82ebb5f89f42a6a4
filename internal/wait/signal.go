package wait

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Signal is set once, and lets its waiters go. The zero value is not set.
type Signal struct {
	mu      sync.Mutex
	set     atomic.Bool // written under mu; once true, the queue is Set's alone
	waiters Queue[struct{}]
	done    chan struct{} // nil until Done is called
}

// IsSet reports whether Set has been called.
func (s *Signal) IsSet() bool { return s.set.Load() }

// Set wakes every waiter, and reports whether one of them may have been an ordinary
// goroutine. Later calls do nothing.
func (s *Signal) Set() (wokeGoroutine bool) {
	if s.IsSet() {
		return false
	}
	s.mu.Lock()
	if wokeGoroutine = s.done != nil && !s.IsSet(); wokeGoroutine {
		defer close(s.done)
	}
	waiters := s.waiters
	s.waiters = Queue[struct{}]{}
	s.set.Store(true)
	s.mu.Unlock()
	for w := waiters.First(); w != nil; w = waiters.First() {
		waiters.Remove(w)
		wokeGoroutine = wokeGoroutine || w.task == nil
		w.Wake()
	}
	return wokeGoroutine
}

// Done returns a channel that is closed once the signal is set.
func (s *Signal) Done() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done == nil {
		if s.done = make(chan struct{}); s.IsSet() {
			close(s.done)
		}
	}
	return s.done
}

// Wait returns nil once the signal is set, or the cause if ctx is done first.
// The caller is the given task or, if that is nil, an ordinary goroutine.
func (s *Signal) Wait(ctx context.Context, caller Task) error {
	if s.IsSet() {
		return nil
	}
	w := NewWaiter[struct{}](caller)
	s.mu.Lock()
	if s.IsSet() {
		s.mu.Unlock()
		return nil
	}
	s.waiters.Add(w)
	s.mu.Unlock()
	withdraw := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return !s.IsSet() && s.waiters.Remove(w)
	}
	if caller != nil {
		caller.Note().Signal = s
	}
	if w.ParkContext(ctx, nil, withdraw) || s.IsSet() {
		return nil
	}
	return context.Cause(ctx)
}

// Await waits for the signal, however long that takes.
func (s *Signal) Await() { _ = s.Wait(context.Background(), Current()) } // that context is never done
