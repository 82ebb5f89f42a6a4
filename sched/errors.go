package sched

import (
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/engine"
)

// ErrClosed is returned for work that is given to a runtime after its Close.
var ErrClosed = engine.ErrClosed

// ErrFull is returned by [Runtime.Apply] at the bound that [MaxPending] sets.
var ErrFull = errors.New("sched: too many tasks from outside are waiting to start")

// A PanicError is the failure of a task that panicked or called runtime.Goexit. Its field Value
// holds what was passed to panic, or nil after a Goexit, and its field Stack the task's stack at
// that moment. It wraps a value that is an error.
type PanicError = engine.PanicError

var (
	errCloseInside   = errors.New("sched: Close called from one of the runtime's own tasks, which it would wait for; call it from outside")
	errClosePool     = errors.New("sched: Close called on a named pool, which closes with the runtime that it belongs to")
	errSecondDefault = errors.New("sched: the default runtime is running already; stop it first, or make another with New")
	errConfigPrinted = errors.New("the settings have been printed") // ends Main, with success, for --print-config=only
	errNoRuntime     = errors.New("sched: use of a nil or zero *Runtime; make one with New, since Default is nil unless Main or Flags.Start is running")
	errNoTask        = errors.New("sched: use of a nil or zero *Task; use the one that was passed to the task")
)

func errNilFunction(call string) error { return fmt.Errorf("sched: %s with a nil function", call) }

func errNilContext(call string) error { return fmt.Errorf("sched: %s with a nil context", call) }

// mustExist panics for a runtime that was never started.
func (rt *Runtime) mustExist() {
	if rt == nil || rt.pool == nil {
		panic(errNoRuntime)
	}
}
