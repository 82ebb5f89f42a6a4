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
	rt.mustExist()
	if f == nil {
		return errNilFunction("Apply")
	}
	return rt.applyAs(&rt.background.base, f)
}

func (rt *Runtime) applyAs(l *label, f func(*Task)) error {
	if !rt.bounded() {
		return rt.applyOutsideRuns(l, f)
	}
	select {
	case rt.pending <- struct{}{}:
		return rt.applyWithToken(l, f)
	default:
	}
	if rt.head.closing.Load() && !rt.calledFromInside() {
		return ErrClosed
	}
	return ErrFull
}

// Submit is [Runtime.Apply], but at the bound of [MaxPending] it waits for room.
// If ctx is done first, it returns the cause, and f will not run. The task takes
// its name and class from [WithName] and [WithClass], or else from the calling task.
func (rt *Runtime) Submit(ctx context.Context, f func(*Task)) error {
	rt.mustExist()
	switch {
	case ctx == nil:
		return errNilContext("Submit")
	case f == nil:
		return errNilFunction("Submit")
	}
	tags, _, err := rt.tagsFor(ctx, callingRunner())
	if err != nil {
		return err
	}
	l := rt.background.labelOf(tags)
	if err := rt.applyAs(l, f); !errors.Is(err, ErrFull) {
		return err
	}
	refusing := rt.head.refusing
	if rt.calledFromInside() {
		refusing = nil // the drain waits for this caller
	}
	return Blocking(ctx, func() error {
		select {
		case rt.pending <- struct{}{}:
			return rt.applyWithToken(l, f)
		case <-refusing:
			return ErrClosed
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

func (rt *Runtime) bounded() bool { return rt.pending != nil && rt.callingWorker() == nil }

func (rt *Runtime) applyWithToken(l *label, f func(*Task)) error {
	err := rt.applyOutsideRuns(l, func(t *Task) {
		<-rt.pending
		f(t)
	})
	if err != nil {
		<-rt.pending
	}
	return err
}

func (rt *Runtime) applyOutsideRuns(l *label, f func(*Task)) error {
	if !rt.admit() {
		return ErrClosed
	}
	l.submit(f)
	return nil
}
