// Package deque is a growable lock-free work-stealing deque, after Chase and
// Lev, "Dynamic Circular Work-Stealing Deque" (2005).
//
// The items are those numbered from top up to bottom. The owner pushes and pops
// at the bottom, and thieves take from the top. Whoever takes the item at the
// top, the owner included, does so by a CAS on top, which only ever grows.
// The owner takes any other item by writing bottom and then reading top, while
// a thief reads top and then bottom: one of them sees the other.
package deque

import (
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/goruntime/inline"
	"github.com/spindle/spindle/internal/goruntime/relaxed"
)

// A ring holds item i in slot i mod its length, a power of two. A thief may
// read a slot that is being cleared or used again, but then its CAS fails.
type ring[T any] []relaxed.Pointer[T]

func (r ring[T]) slot(i int64) *relaxed.Pointer[T] { return &r[i&int64(len(r)-1)] }

// A Deque is the owner's handle. Only one goroutine at a time may call its
// methods; the others use [Deque.Top]. It must not be copied.
type Deque[T any] struct {
	_      cpu.CacheLinePad
	top    atomic.Int64 // advanced by CAS, by anyone
	_      cpu.CacheLinePad
	bottom atomic.Int64            // the owner writes it, after the slot and the ring
	shared atomic.Pointer[ring[T]] // the owner writes it
	_      cpu.CacheLinePad

	// The rest is the owner's alone.
	ring     ring[T]
	full     int64 // the ring has room while bottom is below this
	cleared  int64 // no slot holds an item below this
	capacity int
}

// Init prepares an empty deque. The capacity must be a power of two.
func (d *Deque[T]) Init(capacity int) {
	d.capacity = capacity
	d.resize(capacity)
}

// Push adds an item at the bottom. Its last step is a full barrier.
func (d *Deque[T]) Push(item *T) {
	if d.Room() <= 0 {
		if d.full = d.top.Load() + int64(len(d.ring)); d.Room() <= 0 {
			d.resize(2 * len(d.ring))
		}
	}
	d.PushInRoom(item)
}

// Room returns how many more items fit, at the least.
func (d *Deque[T]) Room() int64 { return d.full - d.bottom.Load() }

// PushInRoom is Push for a deque that has Room. Go can inline it.
func (d *Deque[T]) PushInRoom(item *T) {
	b := d.bottom.Load()
	d.ring[b&int64(len(d.ring)-1)].Store(item)
	d.bottom.Store(b + 1)
}

// resize leaves the old ring as it is, for thieves that still read it.
func (d *Deque[T]) resize(capacity int) {
	next := make(ring[T], capacity)
	t, b := d.top.Load(), d.bottom.Load()
	for i := t; i < b; i++ {
		next.slot(i).Store(d.ring.slot(i).Load())
	}
	d.ring, d.full, d.cleared = next, t+int64(capacity), t
	d.shared.Store(&next)
}

// Pop takes the newest item, or returns nil if there is none.
func (d *Deque[T]) Pop() *T {
	return inline.Value(func() *T {
		last := d.bottom.Load() - 1
		t := d.top.Load()
		if t < last {
			d.bottom.Store(last)
			if t = d.top.Load(); t < last {
				return d.remove(last)
			}
			d.bottom.Store(last + 1) // thieves have come up to it
		}
		if t == last && d.top.CompareAndSwap(t, t+1) {
			return d.remove(last)
		}
		return nil
	})
}

func (d *Deque[T]) remove(i int64) *T {
	slot := &d.ring[i&int64(len(d.ring)-1)]
	item := slot.Load()
	slot.Store(nil)
	return item
}

// Len returns the number of items.
func (d *Deque[T]) Len() int64 { return d.bottom.Load() - d.top.Load() }

// Extract takes out a given item, if that is the oldest or among the newest few,
// and reports whether it did. The newer ones are out of thieves' sight meanwhile,
// and the newest may fill the gap.
func (d *Deque[T]) Extract(item *T) bool {
	const few = 64
	slots, mask := d.ring, int64(len(d.ring)-1)
	t, last := d.top.Load(), d.bottom.Load()-1
	for i, end := last, max(t, last-few); i > end; i-- {
		if slots[i&mask].Load() != item {
			continue
		}
		d.bottom.Store(i) // as in Pop, but for all the items from i on
		if t = d.top.Load(); t < i {
			slots[i&mask].Store(slots[last&mask].Load())
			if slots[last&mask].Store(nil); i < last { // else it would be a barrier for nothing
				d.bottom.Store(last)
			}
			return true
		}
		d.bottom.Store(last + 1)
		break
	}
	return t <= last && slots[t&mask].Load() == item && d.top.CompareAndSwap(t, t+1)
}

// Trim lets an empty deque shrink, and forget the items that were stolen.
func (d *Deque[T]) Trim() {
	t := d.top.Load()
	if t < d.bottom.Load() {
		return
	}
	if len(d.ring) > d.capacity {
		d.resize(d.capacity)
	}
	for i := max(d.cleared, t-int64(len(d.ring))); i < t; i++ {
		d.ring.slot(i).Store(nil)
	}
	d.cleared = t
}

// Top returns the handle for thieves.
func (d *Deque[T]) Top() Top[T] { return Top[T]{d} }

// Top is the end of a deque that any goroutine may use.
type Top[T any] struct{ d *Deque[T] }

// Look returns the number of the oldest item, and how many items there are.
// The item that the owner is popping may be left out.
func (end Top[T]) Look() (oldest, count int64) {
	t := end.d.top.Load()
	return t, max(end.d.bottom.Load()-t, 0)
}

// Steal takes an item that Look has shown, with a count above zero, as the
// oldest. It returns nil if someone else has taken it since. That says nothing
// of whether the deque is empty.
func (end Top[T]) Steal(oldest int64) *T {
	item := end.d.shared.Load().slot(oldest).Load()
	if !end.d.top.CompareAndSwap(oldest, oldest+1) {
		return nil
	}
	return item
}
