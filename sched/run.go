package sched

import (
	"context"

	"github.com/spindle/spindle/internal/engine"
)

// Run runs root as a task, and waits for it and for every task that it spawns.
// It may be called from a goroutine, or from a task, which is then suspended.
//
// It returns the first failure: root's error, a [Task.Fail], or a [PanicError].
// A panic that comes later is joined to that. Without a failure it returns the
// cause of ctx if ctx is done, as tasks may have stopped early, and else nil.
// Cancelling ctx stops no task by force, and Run returns only when all have
// ended. After [Runtime.Close] it returns [ErrClosed].
func (rt *Runtime) Run(ctx context.Context, root func(*Task) error) error {
	rt.mustExist()
	if err := checkRun(ctx, root); err != nil {
		return err
	}
	if err := rt.pool.Admit(ctx); err != nil {
		return err
	}
	return runRoot(ctx, rt.pool, root)
}

// Run is [Runtime.Run] on the context's runtime, else the calling task's, else
// the default one. Inside a task it makes a nested scope: a failure there cancels
// only its own tasks, and comes back as its error.
//
// Where [Main] or [Flags.Start] has made no default runtime, Run starts one that
// suits a library. Its workers are ordinary goroutines, as many as GOMAXPROCS,
// and end some 20 ms after its last task. In a testing/synctest bubble, each call
// gets its own.
func Run(ctx context.Context, root func(*Task) error) error {
	if err := checkRun(ctx, root); err != nil {
		return err
	}
	pool, err := engine.AdmitFor(ctx, engine.Caller())
	if err != nil {
		return err
	}
	return runRoot(ctx, pool, root)
}

func checkRun(ctx context.Context, root func(*Task) error) error {
	switch {
	case ctx == nil:
		return errNilContext("Run")
	case root == nil:
		return errNilFunction("Run")
	}
	return nil
}

func runRoot(ctx context.Context, pool *engine.Pool, root func(*Task) error) error {
	return pool.Run(ctx, func(r *engine.Runner) {
		t := taskOf(r.Task)
		t.Fail(root(t))
	})
}
