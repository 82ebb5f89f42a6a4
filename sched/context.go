package sched

import (
	"cmp"
	"context"

	"github.com/spindle/spindle/internal/measure"
)

type (
	runtimeKey struct{}
	nameKey    struct{}
)

// WithRuntime returns a context that makes [Run] and package par use rt.
func WithRuntime(ctx context.Context, rt *Runtime) context.Context {
	if rt == nil {
		panic("sched: WithRuntime with a nil runtime")
	}
	return context.WithValue(ctx, runtimeKey{}, rt)
}

func runtimeIn(ctx context.Context) *Runtime {
	switch value := ctx.Value(runtimeKey{}).(type) {
	case *Runtime:
		return value
	case ofTask:
		return value.rt
	}
	return nil
}

// ofTask is the value under runtimeKey in a task's context.
type ofTask struct{ rt *Runtime }

// gaveOut reports whether ctx comes from the context of one of rt's tasks.
func (rt *Runtime) gaveOut(ctx context.Context) bool { return ctx.Value(runtimeKey{}) == ofTask{rt} }

// WithName returns a context whose Runs and loops count their tasks under a name,
// as in /threads/time/cumulative@parse. Without it they take the name of the task
// that starts them.
func WithName(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, nameKey{}, measure.Name(name))
}

// tagsFor returns the name and the class of the work that the caller starts with ctx, and
// the context for that work. There the two are hidden, so that a task's own win. caller
// may be nil.
func (rt *Runtime) tagsFor(ctx context.Context, caller *runner) (t tags, inner context.Context, err error) {
	t.class = rt.classes[0]
	if caller != nil {
		own := caller.worker.label.tags
		t = tags{own.name, cmp.Or(rt.findClass(own.class.name), t.class)} // the caller may be another runtime's
	}
	if name, given := ctx.Value(nameKey{}).(string); given {
		t.name, ctx = name, context.WithValue(ctx, nameKey{}, nil)
	}
	if class, given := ctx.Value(classKey{}).(string); given {
		t.class, err = rt.classNamed(class)
		ctx = context.WithValue(ctx, classKey{}, nil)
	}
	return t, ctx, err
}
