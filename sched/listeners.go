package sched

import (
	"container/list"
	"sync"

	"github.com/spindle/spindle/internal/wait"
)

// listeners is those who wait for one future.
type listeners struct {
	signal wait.Signal

	mu        sync.Mutex
	told      bool
	callbacks list.List // of callback; once told, it does not change
}

type callback struct {
	do        func()
	dependent *state // a future that cannot be resolved before this one, if any
}

// Signals is part of [engine.Result]. It follows WhenAll and Then.
func (s *state) Signals(yield func(*wait.Signal) bool) {
	seen := map[*state]bool{s: true}
	for queue := []*state{s}; len(queue) > 0; queue = queue[1:] {
		status := queue[0].status.Load()
		if status == nil || status.listeners == nil {
			continue
		}
		l := status.listeners
		l.mu.Lock()
		for e := l.callbacks.Front(); e != nil; e = e.Next() {
			if c, _ := e.Value.(callback); c.dependent != nil && !seen[c.dependent] {
				seen[c.dependent], queue = true, append(queue, c.dependent)
			}
		}
		l.mu.Unlock()
		if !yield(&l.signal) {
			return
		}
	}
}

// whenResolved calls do once the result is there, which may be at once. do must
// be brief. forget lets go of it, so that a future that lives long keeps no litter.
func (s *state) whenResolved(dependent *state, do func()) (forget func()) {
	if l := s.listen(); l != nil {
		if forget = l.add(callback{do, dependent}); forget != nil {
			return forget
		}
	}
	do()
	return func() {}
}

// listen returns nil if the future is resolved.
func (s *state) listen() *listeners {
	if s.status.Load() == nil {
		s.status.CompareAndSwap(nil, &status{listeners: new(listeners)})
	}
	return s.status.Load().listeners
}

// add returns nil if it is too late.
func (l *listeners) add(c callback) (forget func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.told {
		return nil
	}
	e := l.callbacks.PushBack(c)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !l.told {
			l.callbacks.Remove(e)
		}
	}
}

func (l *listeners) tell() {
	l.mu.Lock()
	l.told = true
	l.mu.Unlock()
	for e := l.callbacks.Front(); e != nil; e = e.Next() {
		if c, ok := e.Value.(callback); ok {
			c.do()
		}
	}
	l.signal.Set()
}
