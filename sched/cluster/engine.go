package cluster

import (
	"context"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/sched"
)

// labelOf returns what the scheduler knows of a task's Run.
func labelOf(t *sched.Task) *engine.Label {
	t.Context() // panics for a handle that no runtime has made
	return engine.TaskOf(t).Label
}

// runInPlace is [engine.RunInPlace].
func runInPlace(ctx context.Context, root func(*sched.Task) error, ended func(error)) {
	engine.RunInPlace(ctx, func(t *engine.Task) error { return root(goruntime.Whole[sched.Task](t)) }, ended)
}

// hosting is the Option by which sched.Main finds its host.
type hosting struct {
	sched.Option
	*process
}

// A joinError is a failure to join the job, which is not the command line's fault.
type joinError struct{ error }

func (e joinError) Unwrap() error { return e.error }

// ExitCode is Main's status.
func (joinError) ExitCode() int { return 1 }
