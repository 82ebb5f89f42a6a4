// Package fifo is an unbounded first-in, first-out queue for many producers and
// many consumers, in which consumers never block.
package fifo

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// A segment is a run of items. The queue grows and shrinks by whole segments,
// so a burst is never copied and its memory is given back.
type segment[T any] struct {
	items      [127]T
	head, tail int
	next       *segment[T]
}

// A Queue is empty at its zero value. It must not be copied.
type Queue[T any] struct {
	_      cpu.CacheLinePad
	mu     sync.Mutex
	length atomic.Int64 // written under mu, after the items

	first, last, spare *segment[T] // guarded by mu
	_                  cpu.CacheLinePad
}

// Len returns the number of items.
func (q *Queue[T]) Len() int64 { return q.length.Load() }

// Put adds an item. It makes the item count in Len with a full barrier.
func (q *Queue[T]) Put(item T) {
	q.mu.Lock()
	if q.last == nil || q.last.tail == len(q.last.items) {
		q.extend()
	}
	q.last.items[q.last.tail] = item
	q.last.tail++
	q.length.Add(1)
	q.mu.Unlock()
}

func (q *Queue[T]) extend() {
	next := q.spare
	if next == nil {
		next = new(segment[T])
	}
	if q.last == nil {
		q.first = next
	} else {
		q.last.next = next
	}
	q.last, q.spare = next, nil
}

// TryTake moves the oldest items into buffer and returns how many. It takes
// none if another goroutine is at the queue, so only Len tells that it is empty.
func (q *Queue[T]) TryTake(buffer []T) int {
	if q.Len() == 0 || !q.mu.TryLock() {
		return 0
	}
	taken := 0
	for s := q.first; s != nil && s.head < s.tail && taken < len(buffer); s = q.first {
		n := copy(buffer[taken:], s.items[s.head:s.tail])
		clear(s.items[s.head : s.head+n])
		s.head += n
		taken += n
		if s.head < s.tail {
			break
		}
		s.head, s.tail = 0, 0
		if s.next != nil {
			q.first, s.next, q.spare = s.next, nil, s
		}
	}
	q.length.Add(int64(-taken))
	q.mu.Unlock()
	return taken
}
