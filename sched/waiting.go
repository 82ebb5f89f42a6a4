package sched

import (
	"context"
	"runtime"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// Yield lets the calling task's worker run other tasks first. From an ordinary
// goroutine it is [runtime.Gosched].
func Yield() {
	r := callingRunner()
	if r == nil || !r.canSuspend() {
		runtime.Gosched()
		return
	}
	r.worker.fairness.tookTurn = true // or its own turn might come first
	r.stepAside(&r.worker.resumable.yielded)
}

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
	if r := callingRunner(); r != nil {
		defer r.record.waitOutside()()
	}
	var over wait.Signal
	defer time.AfterFunc(d, func() { over.Set() }).Stop()
	return over.Wait(ctx, wait.Current())
}

// Blocking calls f on an ordinary goroutine while the calling task is suspended,
// and returns its error. It is the place for I/O, for starting a process, and for
// anything else that should not hold a worker or run on a pinned thread. From an
// ordinary goroutine it just calls f.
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
	r := callingRunner()
	if r == nil {
		return f()
	}
	defer span.Waited(clock.Now())
	var call outcome
	var err error
	go func() {
		id, returned := goruntime.Current(), false
		r.rt.head.blocking.Store(id, nil)
		defer func() {
			r.rt.head.blocking.Delete(id)
			if !returned {
				call.failure = newPanicError(recover())
			}
			call.done.Set()
		}()
		err = f()
		returned = true
	}()
	defer r.record.waitOutside()()
	call.await(r)
	return err
}
