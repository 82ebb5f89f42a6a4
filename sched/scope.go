package sched

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/wait"
)

// A scope is the tasks of one Run. Each runtime has one more, its background,
// for the tasks that belong to no Run.
type scope struct {
	rt     *Runtime
	ctx    context.Context
	cancel context.CancelCauseFunc // nil for the background

	// open counts the unfinished tasks, and the credits that workers hold. The
	// scope ends when it reaches 0, and it never rises from there. Each Run counts
	// as a task of the background, and so does the runtime until Close.
	_    cpu.CacheLinePad
	open atomic.Int64
	_    cpu.CacheLinePad

	ended wait.Signal

	mu    sync.Mutex // guards the rest until the scope has ended
	err   error
	alarm *time.Timer // set by the first panic
}

// Run runs root as a task, and waits for it and for every task that it spawns.
// It may be called from a goroutine, or from a task, which is then suspended.
//
// It returns the first failure: root's error, a [Task.Fail], or a [PanicError].
// A panic that comes later is joined to that. Without a failure it returns the
// cause of ctx if ctx is done, as tasks may have stopped early, and else nil.
// Cancelling ctx stops no task by force, and Run returns only when all have
// ended. After [Runtime.Close] it returns [ErrClosed].
func (rt *Runtime) Run(ctx context.Context, root func(*Task) error) error {
	switch {
	case ctx == nil:
		return errors.New("sched: Run with a nil context")
	case root == nil:
		return errNilFunction("Run")
	case !rt.admit():
		return ErrClosed
	}
	s := &scope{rt: rt}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.open.Store(1)
	s.submit(func(t *Task) {
		if err := root(t); err != nil {
			s.fail(err)
		}
	})
	s.ended.Await()
	return s.err
}

// Apply queues f as a task that belongs to no Run. It may be called from
// anywhere. After [Runtime.Close] has begun it returns [ErrClosed], except to
// the runtime's own tasks; otherwise f will run.
func (rt *Runtime) Apply(f func(*Task)) error {
	switch {
	case f == nil:
		return errNilFunction("Apply")
	case !rt.admit():
		return ErrClosed
	}
	rt.background.submit(f)
	return nil
}

// admit counts one more task in the background, unless the runtime is closed.
func (rt *Runtime) admit() bool {
	return (!rt.closing.Load() || rt.callingWorker() != nil) && rt.background.retain()
}

// retain counts one more task, unless the scope has ended.
func (s *scope) retain() bool {
	for {
		open := s.open.Load()
		if open == 0 {
			return false
		}
		if s.open.CompareAndSwap(open, open+1) {
			return true
		}
	}
}

func (s *scope) mustRetain(call string) {
	if !s.retain() {
		panic(errEnded(call, s.isBackground()))
	}
}

// submit queues a task that has been counted.
func (s *scope) submit(f func(*Task)) {
	if w := s.rt.callingWorker(); w != nil {
		w.push(w.closureJob(submission{s, f}))
		return
	}
	s.rt.inbox.Put(submission{s, f})
	s.rt.idle.Notify()
}

// release takes n off the count. It reports whether that ended the scope and
// woke an ordinary goroutine.
func (s *scope) release(n int64) (wokeGoroutine bool) {
	if s.open.Add(-n) > 0 {
		return false
	}
	if !s.isBackground() {
		if s.alarm != nil {
			s.alarm.Stop()
		}
		if s.err == nil {
			s.err = context.Cause(s.ctx)
		}
		s.cancel(nil)
		defer s.rt.background.release(1)
	}
	return s.ended.Set()
}

func (s *scope) isBackground() bool { return s.cancel == nil }

// creditBatch is how many tasks a worker may spawn for one write to scope.open.
const creditBatch = 1 << 10

// spendCredit counts a task that the running task spawns. A task that finishes
// gives a credit back to the worker that it is on.
func (w *worker) spendCredit() {
	if w.credits == 0 {
		w.scope.open.Add(creditBatch)
		w.credits = creditBatch
	}
	w.credits--
}

// returnCredits lets the scope end. A worker calls it before it idles or turns
// to another scope.
func (w *worker) returnCredits() (wokeGoroutine bool) {
	credits := w.credits
	if credits == 0 {
		return false
	}
	w.credits = 0
	w.account.Settle() // the counters are complete when Run returns
	return w.scope.release(credits)
}

// enter turns the worker to the scope of the task that it is about to run, or
// with nil to none.
func (w *worker) enter(s *scope) {
	if w.scope == s {
		return
	}
	w.returnCredits()
	if w.task != nil {
		w.task.owner.Release()
	}
	if w.scope, w.task = s, nil; s != nil {
		w.task = &Task{scope: s, worker: w}
		w.task.owner.Claim()
	}
}
