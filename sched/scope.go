package sched

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// A scope is the tasks of one Run. Each runtime has one more, its background,
// for the tasks that belong to no Run.
type scope struct {
	rt     *Runtime
	whole  *scope          // set in a named pool's background: the head's, where it holds one count while its own is not 0
	given  context.Context // the parent of ctx
	ctx    context.Context
	cancel context.CancelCauseFunc
	nested bool     // a task started it, or a goroutine with a task's context
	base   label    // of its first task
	labels sync.Map // tags → *label, for the others

	// open counts the unfinished tasks, and the credits that workers hold. The
	// scope ends when it reaches 0, and it never rises from there. Each Run counts
	// as a task of the background, and so does the runtime until Close.
	_    cpu.CacheLinePad
	open atomic.Int64
	_    cpu.CacheLinePad

	ended wait.Signal
	paths span.Meeting // of its tasks

	mu    sync.Mutex // guards the rest until the scope has ended
	err   error
	panic *PanicError // the first
	alarm *alarm      // set with it
	cause error       // of ctx, when the scope ended
}

// init opens the scope with a count of one.
func (s *scope) init(ctx context.Context, rt *Runtime, t tags) {
	// A runtime that started by itself also ends by itself, so no context keeps it.
	if !rt.config.guest && !rt.gaveOut(ctx) {
		ctx = context.WithValue(ctx, runtimeKey{}, ofTask{rt})
	}
	s.rt, s.given = rt, ctx
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.base.init(s, t)
	s.open.Store(1)
}

// retain counts one more task, unless the scope has ended.
func (s *scope) retain() bool {
	for {
		open := s.open.Load()
		if open == 0 {
			return s.reopen()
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

// release takes n off the count. It reports whether that ended the scope and
// woke an ordinary goroutine.
func (s *scope) release(n int64) (wokeGoroutine bool) {
	if s.open.Add(-n) > 0 {
		return false
	}
	if s.whole != nil {
		return s.whole.release(1)
	}
	if !s.isBackground() {
		s.alarm.stop()
		// Go cancels a parent before its children, and tasks may have stopped for the parent.
		s.cause = cmp.Or(context.Cause(s.ctx), context.Cause(s.given))
		s.cancel(nil)
		defer s.rt.background.release(1)
	}
	return s.ended.Set()
}

func (s *scope) isBackground() bool { return s == &s.rt.background }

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
	w.revokeAllowance()
	credits := w.credits
	if credits == 0 {
		return false
	}
	w.credits = 0
	w.account.Settle() // the counters are complete when Run returns
	return w.scope.release(credits)
}
