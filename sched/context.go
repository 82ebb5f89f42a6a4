package sched

import (
	"context"

	"github.com/spindle/spindle/internal/engine"
)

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
