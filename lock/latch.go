package lock

import "context"

// A Latch opens for good when it has been counted down to zero. The zero value
// is open, and a Latch must not be copied after first use.
//
// Every CountDown happens before any Wait returns nil. It reports under /waits.
type Latch struct{ left countdown }

// NewLatch returns a latch that opens after count calls of CountDown. It panics
// if count is negative.
func NewLatch(count int, name ...string) *Latch {
	needNotNegative(int64(count), "NewLatch", "count")
	l := new(Latch)
	l.left.count.Store(int64(count))
	return withName(l, name)
}

// SetName names the latch, by the rules of [Event.SetName].
func (l *Latch) SetName(name string) { l.left.room.name.set("a latch", name) }

// CountDown takes one off the count. It panics if the latch is open already.
func (l *Latch) CountDown() {
	if !l.left.add(-1) {
		panic("lock: latch" + l.left.room.name.quoted() + " counted below zero; CountDown was called more often than NewLatch was told")
	}
}

// IsOpen reports whether the count has reached zero.
func (l *Latch) IsOpen() bool { return l.left.count.Load() == 0 }

// Wait returns nil once the latch is open, even if ctx is done as well. If ctx
// is done first, it returns [context.Cause].
func (l *Latch) Wait(ctx context.Context) error {
	needContext(ctx, "Latch.Wait")
	return l.left.wait(ctx)
}
