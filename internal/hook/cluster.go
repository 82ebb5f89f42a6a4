package hook

import (
	"context"
	"errors"

	"github.com/spindle/spindle/internal/settings"
)

// A Host makes the program one of several processes. sched.Main calls its methods
// in this order, and Flags.Start only Prepare, and End if it fails.
type Host interface {
	// Prepare may change the settings, just before the runtime starts.
	Prepare(*settings.Settings) error
	// Run takes the place of running root. abort ends the program, although tasks are running.
	Run(ctx context.Context, abort func(error)) error
	// End follows the last print, with why the program failed, or nil. It may come
	// without the others, or before Run has returned.
	End(failure error)
}

// ErrJoin marks an error of Prepare as one that is not the command line's fault.
var ErrJoin = errors.New("could not join the job")

// Each task is a *sched.Task, which this package cannot name.
var (
	// Hosted returns the sched.Option that gives Main a host.
	Hosted func(Host) any

	// RunContext returns the context of the task's Run, which is the same for all its tasks.
	RunContext func(task any) context.Context
	// Retain keeps the task's Run from ending, until Release. It reports false if that has ended.
	Retain func(task any) bool
	// Release may be called from anywhere.
	Release func(task any)
)
