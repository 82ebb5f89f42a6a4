package lock

import (
	"context"
	"sync"

	"github.com/spindle/spindle/internal/wait"
)

// A Cond is a condition variable that can stand in for a [sync.Cond]. It needs
// only L set, and must not be copied after first use.
//
// A wait ends only by Signal, Broadcast or its context, and the call that ends
// it happens before it returns. It reports under /waits; the wait to get L back
// is L's.
type Cond struct {
	// L guards the condition. For tasks it should be a lock of this package.
	L sync.Locker

	room signalRoom[struct{}]
}

// NewCond returns a condition variable whose L is l.
func NewCond(l sync.Locker, name ...string) *Cond { return withName(&Cond{L: l}, name) }

// SetName names the condition variable, by the rules of [Event.SetName].
func (c *Cond) SetName(name string) { c.room.name.set("a Cond", name) }

// Wait unlocks L, which the caller holds, waits to be woken, and locks L again.
// The condition may have changed in between, so test it in a loop.
func (c *Cond) Wait() { _ = c.WaitContext(context.Background()) } // that context is never done

// WaitContext is Wait with a way out: if ctx is done first, it returns
// [context.Cause] and has used up no Signal. Either way it returns with L locked.
func (c *Cond) WaitContext(ctx context.Context) error {
	needContext(ctx, "Cond.WaitContext")
	if c.L == nil {
		panic("lock: wait on a Cond whose L is nil; set L, or use NewCond")
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err := c.room.park(ctx, c.enterAndUnlock())
	c.L.Lock()
	return err
}

// enterAndUnlock queues the caller before L is free, so that it misses no Signal.
func (c *Cond) enterAndUnlock() *wait.Waiter[struct{}] {
	caller := wait.Current()
	c.room.Lock()
	w := c.room.Enter(caller, struct{}{})
	c.room.Unlock()
	unlocked := false
	defer func() {
		if !unlocked && !c.room.withdraw(w) { // L was not held, and a Signal has gone astray
			c.Signal()
		}
	}()
	c.L.Unlock()
	unlocked = true
	return w
}

// Signal wakes the one who has waited longest, if any. The caller need not hold L.
func (c *Cond) Signal() {
	c.room.Lock()
	c.room.Dismiss()
	c.room.Unlock()
}

// Broadcast wakes all who wait. The caller need not hold L.
func (c *Cond) Broadcast() {
	c.room.Lock()
	c.room.DismissAll()
	c.room.Unlock()
}
