package sched

import (
	"context"
	"errors"
)

// Apply queues f as a task that belongs to no Run. It may be called from
// anywhere, and never waits. After [Runtime.Close] has begun it returns
// [ErrClosed], and at the bound of [MaxPending] it returns [ErrFull], except to
// the runtime's own tasks. Otherwise f will run.
func (rt *Runtime) Apply(f func(*Task)) error {
	switch {
	case f == nil:
		return errNilFunction("Apply")
	case !rt.bounded():
		return rt.applyOutsideRuns(f)
	}
	select {
	case rt.pending <- struct{}{}:
		return rt.applyWithToken(f)
	default:
	}
	if rt.closing.Load() {
		return ErrClosed
	}
	return ErrFull
}

// Submit is [Runtime.Apply], but at the bound of [MaxPending] it waits for room.
// If ctx is done first, it returns the cause, and f will not run.
func (rt *Runtime) Submit(ctx context.Context, f func(*Task)) error {
	switch {
	case ctx == nil:
		return errNilContext("Submit")
	case f == nil:
		return errNilFunction("Submit")
	}
	if err := rt.Apply(f); !errors.Is(err, ErrFull) {
		return err
	}
	return Blocking(ctx, func() error {
		select {
		case rt.pending <- struct{}{}:
			return rt.applyWithToken(f)
		case <-rt.refusing:
			return ErrClosed
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

func (rt *Runtime) bounded() bool { return rt.pending != nil && rt.callingWorker() == nil }

func (rt *Runtime) applyWithToken(f func(*Task)) error {
	err := rt.applyOutsideRuns(func(t *Task) {
		<-rt.pending
		f(t)
	})
	if err != nil {
		<-rt.pending
	}
	return err
}

func (rt *Runtime) applyOutsideRuns(f func(*Task)) error {
	if !rt.admit() {
		return ErrClosed
	}
	rt.background.base.submit(f)
	return nil
}
