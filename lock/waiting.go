package lock

import (
	"context"
	"runtime"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

// conclude ends a wait for a lock, and returns what the waiter's call should.
func conclude(ctx context.Context, waiting measure.Wait, acquired bool) error {
	now := clock.Now()
	chargeCaller(waiting.Row().WaitSites(), now-waiting.Began(), now)
	if !acquired {
		waiting.Abandon(now)
		return context.Cause(ctx)
	}
	waiting.End(now)
	return nil
}

// A blame is what a hold that kept others waiting has cost. The zero value is none.
type blame struct {
	row      *measure.Row
	inTheWay int64 // the time held
	waited   int64 // by all waiters, if Go's mutex profile is on
}

// blameFor is called with the lock still held, or the next holder might get the blame.
func blameFor(meter *measure.Meter, inTheWay, now int64) (b blame) {
	if inTheWay > 0 {
		if b.row, b.inTheWay = meter.Row(), inTheWay; runtime.SetMutexProfileFraction(-1) > 0 {
			b.waited = meter.UnprofiledWait(now)
		}
	}
	return b
}

// charge puts the blame on the call that unlocked. The lock is free again, so that
// walking the stack keeps nobody waiting.
func (b blame) charge(now int64) {
	if b.row != nil {
		chargeCaller(b.row.HoldSites(), b.inTheWay, now)
	}
	if b.waited > 0 {
		goruntime.ProfileContention(b.waited)
	}
}

// chargeCaller charges a span that ends now to the user's line, if it is sampled.
func chargeCaller(sites *measure.Sites, span, now int64) {
	if weight := sites.Sample(span, now); weight > 0 {
		sites.Add(wait.CallSite(), weight)
	}
}

// isDone reports whether a waiter's context is done, given its Done channel. Unlike
// the context's methods, which may be the user's, it is safe with a room locked.
func isDone(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// A signalName is the name of something that reports under /waits.
type signalName struct {
	named[measure.Row, *measure.Row]
}

func (n *signalName) set(what, name string) { n.setName(what, name, measure.Signals.Row) }

func (n *signalName) beginWait(caller wait.Task) measure.Wait {
	began := clock.Now()
	row := n.orCallSite(measure.Signals.Row)
	if caller != nil {
		caller.Note().Name = row
	}
	return row.BeginWait(wait.WorkerOf(caller), began)
}

// A signalRoom is where callers wait for anything that reports under /waits and
// can happen more than once. Its lock guards the state of the type around it.
type signalRoom[T any] struct {
	wait.Room[T]
	name signalName
}

// unlockAndWait queues the caller with a value, unlocks the room, and waits to
// be dismissed. It returns the value as the dismisser left it.
func (r *signalRoom[T]) unlockAndWait(ctx context.Context, value T) (T, error) {
	if ctx.Err() != nil {
		r.Unlock()
		return value, context.Cause(ctx)
	}
	w := r.Enter(wait.Current(), value)
	r.Unlock()
	err := r.park(ctx, w)
	return w.Value, err
}

// park waits until w is dismissed, or withdraws it once ctx is done.
func (r *signalRoom[T]) park(ctx context.Context, w *wait.Waiter[T]) error {
	waiting := r.name.beginWait(w.Task())
	dismissed := w.ParkContext(ctx, nil, func() bool { return r.withdraw(w) })
	waiting.End(clock.Now())
	if !dismissed {
		return context.Cause(ctx)
	}
	return nil
}

func (r *signalRoom[T]) withdraw(w *wait.Waiter[T]) bool {
	r.Lock()
	defer r.Unlock()
	return r.Withdraw(w)
}
