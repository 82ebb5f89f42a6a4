package sched

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
)

// A PanicError is the failure of a task that panicked or called runtime.Goexit.
type PanicError struct {
	Value any    // what was passed to panic; nil after a Goexit
	Stack []byte // the task's stack at that moment
}

// Error returns the value and the stack.
func (e *PanicError) Error() string {
	if e.Value == nil {
		return fmt.Sprintf("sched: task called runtime.Goexit\n\n%s", e.Stack)
	}
	return fmt.Sprintf("sched: task panicked: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the value, if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// newPanicError is called by a deferred function of the failing task.
func newPanicError(value any) *PanicError {
	if original, ok := value.(*PanicError); ok { // a loop has passed it on
		return original
	}
	return &PanicError{value, goruntime.FailingStack(value)}
}

// rethrow raises the panic of a half that ran elsewhere, with the same value as if
// it had run here.
//
//go:noinline
func (r *runner) rethrow(err *PanicError) {
	if r == nil || err.Value == nil {
		panic(err)
	}
	r.rethrown = err
	panic(err.Value)
}

// panicError is newPanicError, but keeps the first stack of a rethrown panic. If
// someone else has recovered that one, r.rethrown is stale, and must not be used.
func (r *runner) panicError(value any) *PanicError {
	err, original := newPanicError(value), r.rethrown
	r.rethrown = nil
	if original == nil || !couldBeSame(original.Value, value) {
		return err
	}
	if lines := bytes.SplitN(err.Stack, []byte("\n"), 3); len(lines) == 3 && bytes.Contains(lines[1], []byte(".rethrow(")) {
		return original
	}
	return err
}

// couldBeSame is == for values that may not be comparable.
func couldBeSame(a, b any) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && (!reflect.ValueOf(a).Comparable() || a == b)
}

// stuckAfter is how long a Run may go on after a panic before that is printed.
const stuckAfter = time.Second

// fail records a task's error. The caller keeps the scope open.
func (s *scope) fail(err error) {
	if s.isBackground() && s.rt.config.onFailure != nil {
		s.rt.handle(err)
		return
	}
	s.mu.Lock()
	if s.err == nil {
		s.err = err
	}
	first := s.err
	s.mu.Unlock()
	if !s.isBackground() {
		s.cancel(first)
	}
}

// panicked records a task's panic or Goexit. The caller keeps the scope open.
func (s *scope) panicked(err *PanicError) {
	if s.isBackground() {
		if err.Value != nil && s.rt.config.onFailure == nil {
			s.rt.crash(err)
		}
		s.fail(err)
		return
	}
	s.mu.Lock()
	if s.panic == nil {
		s.panic, s.alarm = err, s.rt.alarm(err, !s.nested)
		if s.err != nil {
			s.err = errors.Join(s.err, err)
		}
	}
	s.mu.Unlock()
	s.fail(err)
}

func (rt *Runtime) handle(err error) {
	defer func() {
		if value := recover(); value != nil {
			rt.crash(newPanicError(value))
		}
	}()
	rt.config.onFailure(err)
}

// crash ends the process as an uncaught panic does. It never returns, so that
// the program cannot close the runtime and exit in good order meanwhile.
func (rt *Runtime) crash(err *PanicError) {
	if rt.config.abort != nil {
		rt.config.abort(err)
	} else {
		go panic(err) // no panic may leave a fiber
	}
	select {}
}

// An alarm prints a panic unless it is stopped in time, so that no hang hides it.
type alarm struct {
	timer   *time.Timer
	stopped atomic.Bool
}

// alarm starts one. Under Main it also ends the program: at once if the panic has
// failed Main's own Run. Any other may yet be recovered or handled, so there it
// waits until no task is working.
func (rt *Runtime) alarm(cause *PanicError, final bool) *alarm {
	a := new(alarm)
	a.timer = time.AfterFunc(stuckAfter, func() {
		err := fmt.Errorf("sched: a Run still has tasks %v after one of them failed: %w", stuckAfter, cause)
		abort := rt.config.abort
		ends := func() bool { return abort != nil && (final || rt.staysIdle()) && !a.stopped.Load() }
		for told := false; !ends(); told = true {
			if !told {
				fmt.Fprintln(os.Stderr, err)
			}
			if abort == nil || a.stopped.Load() {
				return
			}
			time.Sleep(stuckAfter / 4)
		}
		abort(err)
	})
	return a
}

func (a *alarm) stop() {
	if a != nil {
		a.stopped.Store(true)
		a.timer.Stop()
	}
}

// staysIdle looks several times, for Go makes a working task seem to wait now and then.
func (rt *Runtime) staysIdle() bool {
	for range 10 {
		if slices.ContainsFunc(rt.members, (*Runtime).isWorking) {
			return false
		}
		time.Sleep(stuckAfter / 20)
	}
	return true
}

func (rt *Runtime) isWorking() bool {
	var survey goruntime.Survey
	return rt.hasWork() || slices.ContainsFunc(slices.Concat(rt.workers, rt.spares.list()), func(w *worker) bool {
		state, busy := w.state(&survey)
		return busy && state != goruntime.Waiting
	})
}
