package hook

import (
	"context"
	"errors"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/report"
)

// A Host makes the program one of several processes. sched.Main calls its methods
// in this order, and Flags.Start only Prepare, and End if it fails.
type Host interface {
	// Prepare may change the settings, just before the runtime starts. It returns the job that the runtime prints for.
	Prepare(*config.Settings) (report.Job, error)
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
	// Panicked is Fail for an error that holds a panic, which no earlier error of the Run may hide.
	// The caller keeps that Run open.
	Panicked func(task any, err error)
	// InRun is false for a task of Runtime.Apply, and for what that spawns.
	InRun func(task any) bool

	// RunInPlace makes the caller, which is a task of Go, the root of a new Run with its own
	// name and class. root is a func(*sched.Task) error. ended gets what sched.Run would
	// return, even after a Goexit. The task is suspended only if others of that Run outlast it.
	RunInPlace func(ctx context.Context, root any, ended func(error))
	// Omit is Ending for a task that has done none of the program's work, and is not counted.
	Omit func()
	// Drop is Omit that counts the task as cancelled.
	Drop func()
	// Idle reports whether the context's runtime has no Run and no task, in any pool.
	Idle func(ctx context.Context) bool
)
