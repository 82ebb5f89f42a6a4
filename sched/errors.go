package sched

import (
	"errors"
	"fmt"
)

// ErrClosed is returned for work that is given to a runtime after its Close.
var ErrClosed = errors.New("sched: the runtime is closed; it takes no work after Close")

// ErrFull is returned by [Runtime.Apply] at the bound that [MaxPending] sets.
var ErrFull = errors.New("sched: too many tasks from outside are waiting to start")

var (
	errCloseInside = errors.New("sched: Close called from one of the runtime's own tasks, which it would wait for; call it from outside")
	errOtherBubble = errors.New("sched: a runtime made outside a synctest bubble cannot work for a caller inside it; make one in the bubble")
	errNoRuntime   = errors.New("sched: use of a nil or zero *Runtime; make one with New, since Default is nil unless Main or Flags.Start is running")
	errNoTask      = errors.New("sched: use of a nil or zero *Task; use the one that was passed to the task")
)

func errNilFunction(call string) error { return fmt.Errorf("sched: %s with a nil function", call) }

func errNilContext(call string) error { return fmt.Errorf("sched: %s with a nil context", call) }

func errEnded(call string, background bool) error {
	if background {
		return fmt.Errorf("sched: %s on a *Task that was kept after Close: %w", call, ErrClosed)
	}
	return fmt.Errorf("sched: %s on a *Task whose Run has ended; a task must wait for any goroutine that uses its *Task", call)
}

// mustExist panics for a runtime that was never started.
func (rt *Runtime) mustExist() {
	if rt == nil || rt.family == nil {
		panic(errNoRuntime)
	}
}
