package sched

import (
	"cmp"
	"context"

	"github.com/spindle/spindle/internal/measure/clock"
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
		defer s.followClosing()()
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
