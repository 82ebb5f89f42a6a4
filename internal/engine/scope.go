package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// ErrClosed is sched.ErrClosed.
var ErrClosed = errors.New("sched: the runtime is closed; it takes no work after Close")

// A scope is the tasks of one Run. Each pool has one more, its background, for the tasks that
// belong to no Run.
type scope struct {
	pool   *Pool
	whole  *scope          // in a named pool's background: the first pool's, where it holds one count while its own is not 0
	given  context.Context // the parent of base.ctx
	cancel context.CancelCauseFunc
	isMain bool
	base   Label // of its first task

	// open counts the unfinished tasks, and the credits that workers hold. The scope ends when it
	// reaches 0, and it never rises from there. Each Run counts as a task of the background, and
	// so does the runtime until Close.
	_    cpu.CacheLinePad
	open atomic.Int64
	_    cpu.CacheLinePad

	ended wait.Signal
	paths span.Meeting // of its tasks

	mu    sync.Mutex // guards the rest until the scope has ended
	err   error
	panic *PanicError // the first
	alarm *alarm      // set with it
}

// init opens the scope with a count of one.
func (s *scope) init(ctx context.Context, p *Pool, t tags, profile goruntime.Labels) {
	s.pool, s.given = p, p.mark(ctx)
	ctx, s.cancel = context.WithCancelCause(s.given)
	s.base.init(ctx, s, t, profile)
	s.open.Store(1)
}

func (s *scope) isBackground() bool { return s == &s.pool.background }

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

// reopen is retain for a scope whose count is 0. It fails unless that is a named pool's
// background, and the runtime has not drained.
func (s *scope) reopen() bool {
	if s.whole == nil || !s.whole.retain() {
		return false
	}
	if s.open.Add(1) > 1 {
		s.whole.release(1) // another caller has reopened it, and holds that count
	}
	return true
}

func (s *scope) mustRetain(call string) {
	switch {
	case s.retain():
	case s.isBackground():
		panic(fmt.Errorf("sched: %s on a *Task that was kept after Close: %w", call, ErrClosed))
	default:
		panic(fmt.Errorf("sched: %s on a *Task whose Run has ended; a task must wait for any goroutine that uses its *Task", call))
	}
}

// release takes n off the count. It reports whether that ended the scope and woke a goroutine.
func (s *scope) release(n int64) (wokeGoroutine bool) {
	if s.open.Add(-n) > 0 {
		return false
	}
	if s.whole != nil {
		return s.whole.release(1)
	}
	return s.ended.Set()
}

// await waits for a Run to end, and returns its first failure or the cause of its context. The
// context's methods may be the program's, so no worker calls them.
func (s *scope) await() error {
	s.ended.Await()
	goruntime.Acquire(s)
	s.alarm.Stop()
	defer s.pool.background.release(1)
	defer s.cancel(nil)
	// Go cancels a parent before its children, and tasks may have stopped for the parent.
	return cmp.Or(s.err, context.Cause(s.base.ctx), context.Cause(s.given))
}

// followClosing lets a Close that has run out of time cancel the scope, until stop is called.
func (s *scope) followClosing() (stop func() bool) { return s.pool.onAbort(s.cancel) }

func (p *Pool) onAbort(cancel context.CancelCauseFunc) (stop func() bool) {
	aborted := p.background.base.ctx
	return context.AfterFunc(aborted, func() { cancel(context.Cause(aborted)) })
}

// Retain keeps the label's Run from ending, until Release. It reports false if that has ended.
func (l *Label) Retain() bool { return l.scope.retain() }

// Release may be called from anywhere.
func (l *Label) Release() { l.scope.release(1) }

// InRun is false for the tasks that belong to no Run.
func (l *Label) InRun() bool { return !l.scope.isBackground() }

// RunContext returns the context of the label's Run, which is the same for all its tasks.
func (l *Label) RunContext() context.Context { return l.scope.base.ctx }
