package lock

import (
	"context"
	"errors"
	"iter"

	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

var (
	// ErrClosed is what a receive returns when the channel is closed and drained.
	ErrClosed = errors.New("lock: the channel is closed")
	// ErrEmpty is what [Chan.TryReceive] returns when it would have to wait.
	ErrEmpty = errors.New("lock: the channel is empty")
)

// A Chan is a channel whose waiting tasks are suspended. It orders values,
// waiters and memory as a Go channel does, but cannot be used in a select. The
// zero value is open and unbuffered, and a Chan must not be copied after first use.
//
// It reports under /waits, senders and receivers in one row.
type Chan[T any] struct {
	// The waiters are all senders, at a full buffer, or all receivers, at an empty
	// one. The room guards the other fields.
	room   signalRoom[message[T]]
	buffer ring[T]
	paths  ring[*span.Path] // of the values in buffer, once one has had any
	closed bool
	closer *span.Path
}

// A message is what a waiter holds. A sender comes with a full one and a receiver
// with an empty one; Close dismisses both with their messages unchanged.
type message[T any] struct {
	value T
	full  bool
	path  *span.Path // of the sender

	done    <-chan struct{} // of the waiter's context
	refused bool            // it was dismissed because that was done
}

// NewChan returns a channel that buffers up to capacity values. It panics if
// capacity is negative.
func NewChan[T any](capacity int, name ...string) *Chan[T] {
	needNotNegative(int64(capacity), "NewChan", "capacity")
	return withName(&Chan[T]{buffer: ring[T]{slots: make([]T, capacity)}}, name)
}

// SetName names the channel, by the rules of [Event.SetName].
func (c *Chan[T]) SetName(name string) { c.room.name.set("a channel", name) }

// Send waits until a receiver or the buffer takes the value. If ctx is done
// first, or was already, it sends nothing and returns [context.Cause]. It panics if
// the channel is closed, or closes while it waits.
func (c *Chan[T]) Send(ctx context.Context, value T) error {
	if err := checkContext(ctx, "Chan.Send"); err != nil {
		return err
	}
	sent := message[T]{value: value, full: true, path: span.Here(), done: ctx.Done()}
	c.lockToSend()
	if c.put(sent) {
		c.room.Unlock()
		return nil
	}
	left, err := c.room.unlockAndWait(ctx, sent)
	if err != nil || left.refused {
		return context.Cause(ctx)
	}
	if left.full {
		c.panicClosed("send on")
	}
	return nil
}

// TrySend sends the value if that needs no wait, and reports whether it did. It
// panics if the channel is closed.
func (c *Chan[T]) TrySend(value T) bool {
	c.lockToSend()
	defer c.room.Unlock()
	return c.put(message[T]{value: value, full: true, path: span.Here()})
}

// Receive waits for a value. It returns [ErrClosed] once the channel is closed
// and drained, and takes nothing and returns [context.Cause] if ctx is done first, or
// was already.
func (c *Chan[T]) Receive(ctx context.Context) (value T, err error) {
	if err := checkContext(ctx, "Chan.Receive"); err != nil {
		return value, err
	}
	empty := message[T]{done: ctx.Done()}
	c.room.Lock()
	if value, err := c.take(); !errors.Is(err, ErrEmpty) {
		c.room.Unlock()
		return value, err
	}
	got, err := c.room.unlockAndWait(ctx, empty)
	if err != nil || got.refused {
		return value, context.Cause(ctx)
	}
	if !got.full {
		got.path, err = c.closer, ErrClosed
	}
	span.Follow(got.path)
	return got.value, err
}

// TryReceive is Receive that returns [ErrEmpty] instead of waiting.
func (c *Chan[T]) TryReceive() (T, error) {
	c.room.Lock()
	defer c.room.Unlock()
	return c.take()
}

// All receives values for a range loop, which ends when Receive would return an
// error. If ctx is done afterwards, the loop may have ended before the channel did.
//
//go:noinline
func (c *Chan[T]) All(ctx context.Context) iter.Seq[T] {
	needContext(ctx, "Chan.All")
	// Inlined, this literal would count as the caller's own code in call sites.
	return func(yield func(T) bool) {
		for {
			if value, err := c.Receive(ctx); err != nil || !yield(value) {
				return
			}
		}
	}
}

// Close says that nothing more will be sent. Values in the buffer can still be
// received. It panics if the channel is closed already.
func (c *Chan[T]) Close() {
	c.room.Lock()
	defer c.room.Unlock()
	if c.closed {
		c.panicClosed("close of")
	}
	c.closed, c.closer = true, span.Here()
	c.room.DismissAll()
}

// Len returns the number of values in the buffer.
func (c *Chan[T]) Len() int {
	c.room.Lock()
	defer c.room.Unlock()
	return c.buffer.length
}

// Cap returns the size of the buffer.
func (c *Chan[T]) Cap() int { return len(c.buffer.slots) }

func (c *Chan[T]) lockToSend() {
	c.room.Lock()
	if c.closed {
		c.room.Unlock()
		c.panicClosed("send on")
	}
}

func (c *Chan[T]) panicClosed(action string) {
	panic("lock: " + action + " closed channel" + c.room.name.quoted())
}

// firstWaiter sends away the waiters at the front whose context is done, but who have
// not yet left by themselves. It returns the next, or nil.
func (c *Chan[T]) firstWaiter() *wait.Waiter[message[T]] {
	for c.room.Len() > 0 && isDone(c.room.First().Value.done) {
		c.room.Dismiss().Value.refused = true
	}
	return c.room.First()
}

// put gives a value to the first receiver or to the buffer, if either has room.
func (c *Chan[T]) put(sent message[T]) bool {
	switch w := c.firstWaiter(); {
	case w != nil && !w.Value.full:
		c.room.Dismiss().Value = sent
	case !c.buffer.full():
		c.store(sent)
	default:
		return false
	}
	return true
}

// take removes the oldest value, and lets the first sender go.
func (c *Chan[T]) take() (value T, err error) {
	var got message[T]
	switch w := c.firstWaiter(); {
	case w != nil && w.Value.full:
		got = w.Value
		c.room.Dismiss().Value = message[T]{}
		if c.Cap() > 0 {
			newest := got
			got = c.fetch()
			c.store(newest)
		}
	case c.buffer.length > 0:
		got = c.fetch()
	case c.closed:
		got.path, err = c.closer, ErrClosed
	default:
		err = ErrEmpty
	}
	span.Follow(got.path)
	return got.value, err
}

func (c *Chan[T]) store(p message[T]) {
	if p.path != nil && c.paths.slots == nil {
		c.paths = ring[*span.Path]{slots: make([]*span.Path, c.Cap()), length: c.buffer.length}
	}
	if c.buffer.push(p.value); c.paths.slots != nil {
		c.paths.push(p.path)
	}
}

func (c *Chan[T]) fetch() (p message[T]) {
	if p.value = c.buffer.pop(); c.paths.slots != nil {
		p.path = c.paths.pop()
	}
	return p
}
