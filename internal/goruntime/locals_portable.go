//go:build !(amd64 || arm64 || 386) || purego

package goruntime

import "sync"

// Locals holds a *T for each goroutine that has set one.
type Locals[T any] struct{ values sync.Map }

// Set gives the caller a value. It must take that away, with nil, before it ends.
func (l *Locals[T]) Set(value *T) {
	if value == nil {
		l.values.Delete(Current())
	} else {
		l.values.Store(Current(), value)
	}
}

// Of returns a goroutine's value, or nil.
func (l *Locals[T]) Of(id ID) *T {
	entry, _ := l.values.Load(id)
	value, _ := entry.(*T)
	return value
}

// All yields every value.
func (l *Locals[T]) All(yield func(*T) bool) {
	l.values.Range(func(_, entry any) bool {
		value, _ := entry.(*T)
		return yield(value)
	})
}
