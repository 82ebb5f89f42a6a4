package sched

import (
	"cmp"
	"context"

	"github.com/spindle/spindle/internal/account"
	"github.com/spindle/spindle/internal/clock"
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
	return context.WithValue(ctx, nameKey{}, account.Name(name))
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

// Run runs root as a task, and waits for it and for every task that it spawns.
// It may be called from a goroutine, or from a task, which is then suspended.
//
// It returns the first failure: root's error, a [Task.Fail], or a [PanicError].
// A panic that comes later is joined to that. Without a failure it returns the
// cause of ctx if ctx is done, as tasks may have stopped early, and else nil.
// Cancelling ctx stops no task by force, and Run returns only when all have
// ended. After [Runtime.Close] it returns [ErrClosed].
func (rt *Runtime) Run(ctx context.Context, root func(*Task) error) error {
	if err := checkRun(ctx, root); err != nil {
		return err
	}
	if err := rt.admitWith(ctx); err != nil {
		return err
	}
	return rt.runRoot(ctx, root)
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
	rt, err := admitFor(ctx)
	if err != nil {
		return err
	}
	return rt.runRoot(ctx, root)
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

func (rt *Runtime) runRoot(ctx context.Context, root func(*Task) error) error {
	s, err := rt.runScope(ctx, func(t *Task) { t.Fail(root(t)) })
	if err != nil {
		return err
	}
	return cmp.Or(s.err, s.cause)
}

// runScope runs a scope that has been admitted, and returns it when it has ended.
func (rt *Runtime) runScope(ctx context.Context, root func(*Task)) (*scope, error) {
	caller, s := callingRunner(), new(scope)
	s.nested = caller != nil || rt.familyGaveOut(ctx)
	// CloseContext reaches such a Run through its parent's context.
	inherits := caller != nil && caller.rt == rt && ctx == caller.worker.scope.ctx
	tags, ctx, err := rt.tagsFor(ctx, caller)
	if err != nil {
		rt.background.release(1)
		return nil, err
	}
	s.init(ctx, rt, tags)
	if !inherits && !rt.config.guest {
		defer context.AfterFunc(rt.background.ctx, func() { s.cancel(context.Cause(rt.background.ctx)) })()
	}
	if caller == nil {
		rt.runFromOutside(s, root)
		return s, nil
	}
	s.base.submit(root)
	s.ended.Await()
	if caller.rt == rt {
		s.paths.Leave()
	}
	return s, nil
}

// admit counts one more task in the background, unless the runtime is closed.
func (rt *Runtime) admit() bool {
	return (!rt.head.closing.Load() || rt.calledFromInside()) && rt.background.retain()
}

// admitWith is admit for a caller that will wait. While the runtime drains, it also
// lets in a goroutine that works for a task, with that task's context.
func (rt *Runtime) admitWith(ctx context.Context) error {
	switch {
	case !rt.inBubble && callingRunner() == nil && clock.InBubble():
		return errOtherBubble
	case rt.admit(), ctx.Err() == nil && rt.familyGaveOut(ctx) && rt.background.retain():
		return nil
	}
	return ErrClosed
}
