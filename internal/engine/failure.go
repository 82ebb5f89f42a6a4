package engine

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/wait"
)

// A PanicError is sched.PanicError.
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

// failing is a runner's state while its task fails.
type failing struct {
	exitReported bool        // its task is in a Goexit that the task itself has reported
	rethrown     *PanicError // the panic from another stack that its task has raised again
	rethrownBy   int64       // that task's serial
}

// PanicError describes what a deferred function of the failing task has recovered. r may be nil.
func (r *Runner) PanicError(value any) *PanicError {
	if original, ok := value.(*PanicError); ok { // a loop has passed it on
		return original
	}
	err := &PanicError{value, goruntime.FailingStack(value)}
	if r == nil || r.rethrown == nil {
		return err
	}
	// The task may have recovered that one, and panicked anew with the same value. So both stacks are given.
	if first := r.rethrown; r.rethrownBy == r.note.Serial.Load() && couldBeSame(first.Value, value) {
		err.Stack = slices.Concat(first.Stack, []byte("\n\nraised again by "), err.Stack)
	}
	r.rethrown = nil
	return err
}

// couldBeSame is == for values that may not be comparable.
func couldBeSame(a, b any) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && (!reflect.ValueOf(a).Comparable() || a == b)
}

func (r *Runner) endingOf(recovered any) Ending {
	if recovered == nil {
		return Ending{Exit: r.PanicError(nil)}
	}
	return Ending{Panic: r.PanicError(recovered)}
}

// raise ends the caller as a call on another stack has ended, if that failed. r may be nil.
func (r *Runner) raise(e Ending) {
	switch {
	case e.Exit != nil:
		if r != nil {
			r.rethrown, r.rethrownBy = e.Exit, r.note.Serial.Load()
		}
		runtime.Goexit()
	case e.Panic == nil:
	case r == nil:
		panic(e.Panic)
	default:
		r.rethrown, r.rethrownBy = e.Panic, r.note.Serial.Load()
		panic(e.Panic.Value)
	}
}

// failed reports the panic of the runner's task or, if nothing was recovered, its Goexit.
func (r *Runner) failed(recovered any) {
	if recovered == nil && r.exitReported {
		return
	}
	returned := false
	defer func() {
		if !returned { // the failure handler has called Goexit
			r.finish()
		}
	}()
	r.Label().scope.panicked(r.PanicError(recovered))
	r.note.Serial.Add(1)
	returned = true
}

// ownFailures calls f, which recovers its own panics and reports its own Goexit.
func (r *Runner) ownFailures(f func()) {
	r.exitReported = true
	f()
	r.exitReported = false
}

// An outcome is how a call on another stack has ended.
type outcome struct {
	done   wait.Signal
	ending Ending // these two are written before done is set
	alarm  *alarm
}

// record calls f on r, and then sets done.
func (o *outcome) record(r *Runner, f func()) {
	r.BeginMaking(o)
	returned := false
	defer func() {
		if r.EndMaking(); !returned {
			o.ending = r.endingOf(recover())
			r.exitReported = o.ending.Exit != nil
			o.alarm = r.pool.runtime.alarm(o.ending.Panic, false)
		}
		o.done.Set()
	}()
	f()
	returned = true
}

// Signals is part of [Result].
func (o *outcome) Signals(yield func(*wait.Signal) bool) { yield(&o.done) }

// await waits for the call, and ends as that did. caller may be nil.
func (o *outcome) await(caller *Runner) {
	o.done.Await()
	o.alarm.Stop()
	caller.raise(o.ending)
}

// Fail records an error of one of the label's tasks, if it is not nil.
func (l *Label) Fail(err error) {
	if err != nil {
		l.scope.mustRetain("Fail")
		defer l.scope.release(1)
		l.scope.fail(err)
	}
}

// Panicked records a panic of one of the label's tasks.
func (l *Label) Panicked(err *PanicError) { l.scope.panicked(err) }

// PanickedElsewhere is Fail for an error that holds a panic of another process, which no earlier
// error may hide. The caller keeps the Run open.
func (l *Label) PanickedElsewhere(err error) {
	s := l.scope
	s.mu.Lock()
	if _, told := errors.AsType[*PanicError](s.err); !told && s.err != nil {
		s.err = errors.Join(s.err, err)
	}
	s.mu.Unlock()
	s.fail(err)
}

// fail records a task's error. The caller keeps the scope open.
func (s *scope) fail(err error) {
	if s.isBackground() && s.pool.onFailure != nil {
		s.pool.handle(err)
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
		if err.Value != nil && s.pool.onFailure == nil {
			s.pool.runtime.crash(err)
		}
		s.fail(err)
		return
	}
	s.mu.Lock()
	if s.panic == nil {
		s.panic, s.alarm = err, s.pool.runtime.alarm(err, s.isMain)
		if s.err != nil {
			s.err = errors.Join(s.err, err)
		}
	}
	s.mu.Unlock()
	s.fail(err)
}

func (p *Pool) handle(err error) {
	defer func() {
		if value := recover(); value != nil {
			p.runtime.crash(Caller().PanicError(value))
		}
	}()
	p.onFailure(err)
}

// crash ends the process as an uncaught panic does. It never returns, so that the program
// cannot close the runtime and exit in good order meanwhile.
func (rt *Runtime) crash(err *PanicError) {
	if rt.abort != nil {
		rt.abort(err)
	} else {
		go panic(err) // no panic may leave a fiber
	}
	select {}
}

// alarmAfter is how long a panic may take to reach whoever waits for it, before it is printed.
const alarmAfter = time.Second

// An alarm prints a panic unless it is stopped in time, so that no hang hides it.
type alarm struct {
	timer   *time.Timer
	rung    error // set before it is published
	stopped atomic.Bool
}

// alarm starts one, unless cause is nil. If the panic has failed Main's own Run, the alarm ends the
// program. Any other may yet be recovered, and ends it only if nothing can run any more.
func (rt *Runtime) alarm(cause *PanicError, fatal bool) *alarm {
	if cause == nil {
		return nil
	}
	a := new(alarm)
	a.timer = time.AfterFunc(alarmAfter, func() {
		a.rung = fmt.Errorf("sched: this failure has not reached its caller after %v: %w", alarmAfter, cause)
		if fatal && rt.abort != nil {
			rt.abort(a.rung)
			return
		}
		rt.unrecovered.Store(a)
		fmt.Fprintln(os.Stderr, a.rung)
	})
	return a
}

// Stop does nothing if a is nil.
func (a *alarm) Stop() {
	if a != nil {
		a.stopped.Store(true)
		a.timer.Stop()
	}
}

// Alarm prints a panic of the label's work unless stop is called soon.
func (l *Label) Alarm(cause *PanicError) (stop func()) {
	return l.scope.pool.runtime.alarm(cause, false).Stop
}
