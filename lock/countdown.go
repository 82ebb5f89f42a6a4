package lock

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/internal/measure/span"
)

// A countdown is a number that callers can wait to be zero: the mechanism of
// both WaitGroup and Latch.
//
// It reaches zero only with the room locked, in one step with the dismissal. So
// no waiter is missed, and none of a later round is let go by an earlier one.
type countdown struct {
	count atomic.Int64
	room  signalRoom[struct{}]
	paths span.Meeting
}

// add changes the count, unless that would take it below zero or overflow it.
func (c *countdown) add(delta int64) (added bool) {
	if delta < 0 {
		c.paths.Arrive()
	}
	for {
		count := c.count.Load()
		switch next := count + delta; {
		case next < 0:
			return false
		case next == 0 && c.finish(count), next > 0 && c.count.CompareAndSwap(count, next):
			return true
		}
	}
}

// finish takes the count to zero, if it is still the one given.
func (c *countdown) finish(count int64) bool {
	c.room.Lock()
	defer c.room.Unlock()
	if !c.count.CompareAndSwap(count, 0) {
		return false
	}
	c.room.DismissAll()
	return true
}

func (c *countdown) wait(ctx context.Context) error {
	defer c.paths.Leave()
	if c.count.Load() == 0 {
		return nil
	}
	c.room.Lock()
	if c.count.Load() == 0 {
		c.room.Unlock()
		return nil
	}
	_, err := c.room.unlockAndWait(ctx, struct{}{})
	return err
}
