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
	callbacks list.List // of func(); once told, it does not change
}

// whenResolved calls do once the result is there, which may be at once. do must
// be brief. forget lets go of it, so that a future that lives long keeps no litter.
func (f *Future[R]) whenResolved(do func()) (forget func()) {
	if l := f.listen(); l != nil {
		if forget = l.add(do); forget != nil {
			return forget
		}
	}
	do()
	return func() {}
}

// listen returns nil if the future is resolved.
func (f *Future[R]) listen() *listeners {
	if f.status.Load() == nil {
		f.status.CompareAndSwap(nil, &status{listeners: new(listeners)})
	}
	return f.status.Load().listeners
}

// add returns nil if it is too late.
func (l *listeners) add(do func()) (forget func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.told {
		return nil
	}
	e := l.callbacks.PushBack(do)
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
		if do, ok := e.Value.(func()); ok {
			do()
		}
	}
	l.signal.Set()
}
