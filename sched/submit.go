package sched

import (
	"context"
	"errors"

	"github.com/spindle/spindle/internal/engine"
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
	return rt.applyAs(rt.pool.Background(), f)
}

func (rt *Runtime) applyAs(l *engine.Label, f func(*Task)) error {
	if rt.pending == nil || rt.pool.CalledFromTask() {
		return applyOutsideRuns(l, f)
	}
	select {
	case rt.pending <- struct{}{}:
		return rt.applyWithToken(l, f)
	default:
	}
	select {
	case <-rt.refusing():
		return ErrClosed
	default:
		return ErrFull
	}
}

// Submit is [Runtime.Apply], but at the bound of [MaxPending] it waits for room.
// If ctx is done first, it returns the cause, and f will not run. The task's context has the
// values of ctx, but not its end. The task takes its name and class from [WithName] and
// [WithClass], or else from the calling task.
func (rt *Runtime) Submit(ctx context.Context, f func(*Task)) error {
	rt.mustExist()
	switch {
	case ctx == nil:
		return errNilContext("Submit")
	case f == nil:
		return errNilFunction("Submit")
	}
	l, err := rt.pool.BackgroundFor(ctx)
	if err != nil {
		return err
	}
	if err := rt.applyAs(l, f); !errors.Is(err, ErrFull) {
		return err
	}
	refusing := rt.refusing()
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

func (rt *Runtime) applyWithToken(l *engine.Label, f func(*Task)) error {
	err := applyOutsideRuns(l, func(t *Task) {
		<-rt.pending
		f(t)
	})
	if err != nil {
		<-rt.pending
	}
	return err
}

func applyOutsideRuns(l *engine.Label, f func(*Task)) error {
	return l.Apply(&(&frame[func(*Task)]{Job: engine.Job{Run: runLoneFrame[func(*Task)]}, f: callClosure, arg: f}).Job)
}

// refusing returns a channel that is closed when the runtime takes no more work from the caller.
func (rt *Runtime) refusing() <-chan struct{} {
	if rt.engine.CalledFromInside() {
		return nil // the drain waits for this caller
	}
	return rt.engine.Refusing()
}
