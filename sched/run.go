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
	return run(ctx, rt.pool, root)
}

// Run is [Runtime.Run] on the context's runtime, else the calling task's, else
// the default one. Inside a task it makes a nested scope: a failure there cancels
// only its own tasks, and comes back as its error.
//
// Where [Main] or [Flags.Start] has made no default runtime, Run starts one that
// suits a library. Its workers are ordinary goroutines, as many as GOMAXPROCS,
// and end some 20 ms after its last task. In a testing/synctest bubble, each call
// gets its own.
func Run(ctx context.Context, root func(*Task) error) error { return run(ctx, nil, root) }

// run chooses the pool if that is nil.
func run(ctx context.Context, pool *engine.Pool, root func(*Task) error) (err error) {
	switch {
	case ctx == nil:
		return errNilContext("Run")
	case root == nil:
		return errNilFunction("Run")
	case pool == nil:
		pool, err = engine.AdmitFor(ctx, engine.Caller())
	default:
		err = pool.Admit(ctx)
	}
	if err != nil {
		return err
	}
	return pool.Run(ctx, func(r *engine.Runner) {
		t := taskOf(r.Task)
		t.Fail(root(t))
	})
}

// WithRuntime returns a context that makes [Run] and package par use rt.
func WithRuntime(ctx context.Context, rt *Runtime) context.Context {
	if rt == nil {
		panic("sched: WithRuntime with a nil runtime")
	}
	rt.mustExist()
	return engine.WithPool(ctx, rt.pool)
}

// WithName returns a context whose Runs, loops and groups count their tasks under a name, as in
// /threads/time/cumulative@parse. Without it they take the name of the task that starts them.
func WithName(ctx context.Context, name string) context.Context { return engine.WithName(ctx, name) }

// WithClass returns a context whose Runs, loops and submitted tasks are of a [Class]. They fail if
// their runtime has no such class. Without it they take the class of the task that starts them.
func WithClass(ctx context.Context, class string) context.Context {
	return engine.WithClass(ctx, class)
}
