//go:build (amd64 || arm64 || 386) && !purego

package goruntime

import "sync/atomic"

const (
	idShift  = 8 // no two g lie within 256 bytes
	leafBits = 5 // so a leaf covers one page of the heap: pages of g lie scattered among stacks
)

// Locals holds a *T for each goroutine that has set one. It is a table by the address of g, which
// grows only with the most goroutines that have ever lived at once, since Go uses each g again.
type Locals[T any] struct {
	buckets [4096]atomic.Pointer[localsLeaf[T]]
}

type localsLeaf[T any] struct {
	number ID
	next   *localsLeaf[T]
	values *[1 << leafBits]atomic.Pointer[T]
}

func (l *Locals[T]) find(id ID, create bool) *atomic.Pointer[T] {
	number := id >> (idShift + leafBits)
	for bucket := &l.buckets[number%ID(len(l.buckets))]; ; {
		first := bucket.Load()
		for leaf := first; leaf != nil; leaf = leaf.next {
			if leaf.number == number {
				return &leaf.values[id>>idShift%(1<<leafBits)]
			}
		}
		if !create {
			return nil
		}
		bucket.CompareAndSwap(first, &localsLeaf[T]{number, first, new([1 << leafBits]atomic.Pointer[T])})
	}
}

// Set gives the caller a value. It must take that away, with nil, before it ends.
func (l *Locals[T]) Set(value *T) { l.find(Current(), true).Store(value) }

// Of returns a goroutine's value, or nil.
func (l *Locals[T]) Of(id ID) *T {
	if slot := l.find(id, false); slot != nil {
		return slot.Load()
	}
	return nil
}

// All yields every value.
func (l *Locals[T]) All(yield func(*T) bool) {
	for i := range l.buckets {
		for leaf := l.buckets[i].Load(); leaf != nil; leaf = leaf.next {
			for j := range leaf.values {
				if value := leaf.values[j].Load(); value != nil && !yield(value) {
					return
				}
			}
		}
	}
}
