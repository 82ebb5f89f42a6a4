package sched

import (
	"context"
	"time"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// Yield lets the calling task's worker run other tasks first. From an ordinary
// goroutine it is [runtime.Gosched].
func Yield() { engine.Yield() }

// Sleep waits for d, or returns the cause if ctx is done first. A task that
// sleeps here frees its worker.
func Sleep(ctx context.Context, d time.Duration) error {
	switch {
	case ctx == nil:
		return errNilContext("Sleep")
	case d <= 0:
		return nil
	}
	defer span.Waited(clock.Now())
	if r := engine.Caller(); r != nil {
		defer r.WaitOutside()()
	}
	var over wait.Signal
	defer time.AfterFunc(d, func() { over.Set() }).Stop()
	return over.Wait(ctx, wait.Current())
}

// Blocking calls f on an ordinary goroutine while the calling task is suspended, and returns its
// error. That frees the worker at once, where a task that just blocks does so after a millisecond
// or two, and it keeps f off a thread that the program has asked to pin. From an ordinary
// goroutine it just calls f.
//
// If ctx is done already, Blocking returns the cause without calling f. Otherwise
// it waits for f however long that takes. If f panics, so does Blocking.
func Blocking(ctx context.Context, f func() error) error {
	switch {
	case ctx == nil:
		return errNilContext("Blocking")
	case f == nil:
		return errNilFunction("Blocking")
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	var err error
	engine.Caller().Blocking(func() { err = f() })
	return err
}
