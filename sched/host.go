package sched

import (
	"cmp"
	"context"
	"errors"

	"github.com/spindle/spindle/internal/hook"
)

// These are for package cluster.
func init() {
	scopeOf := func(task any) *scope {
		t, _ := task.(*Task)
		return t.scope()
	}
	hook.RunContext = func(task any) context.Context { return scopeOf(task).ctx }
	hook.Retain = func(task any) bool { return scopeOf(task).retain() }
	hook.Release = func(task any) { scopeOf(task).release(1) }
	hook.Panicked = func(task any, err error) { scopeOf(task).panickedElsewhere(err) }
	hook.InRun = func(task any) bool { return !scopeOf(task).isBackground() }
	hook.RunInPlace = func(ctx context.Context, root any, ended func(error)) {
		f, _ := root.(func(*Task) error)
		callingRunner().runInPlace(ctx, f, ended)
	}
	hook.Omit = func() { callingRunner().worker.account.Omit() }
	hook.Drop = func() { callingRunner().worker.account.Cancel(true) }
	hook.Idle = func(ctx context.Context) bool { return runtimeIn(ctx).head.background.open.Load() <= 1 }
	hook.Hosted = func(h hook.Host) any {
		return option(func(c *config) error {
			c.host = h
			return nil
		})
	}
}

// panickedElsewhere is [hook.Panicked]. The other locality has set the alarm.
func (s *scope) panickedElsewhere(err error) {
	s.mu.Lock()
	if _, told := errors.AsType[*PanicError](s.err); !told && s.err != nil {
		s.err = errors.Join(s.err, err)
	}
	s.mu.Unlock()
	s.fail(err)
}

// runInPlace is [hook.RunInPlace]. The task keeps its count in the background meanwhile.
func (r *runner) runInPlace(ctx context.Context, root func(*Task) error, ended func(error)) {
	rt, outer, s := r.rt, r.worker.label, &scope{nested: true}
	rt.background.retain()         // the Run's own
	_, ctx, _ = rt.tagsFor(ctx, r) // Go has applied them
	s.init(ctx, rt, outer.tags)
	if !rt.config.guest {
		defer context.AfterFunc(rt.background.ctx, func() { s.cancel(context.Cause(rt.background.ctx)) })()
	}
	returned := false
	defer func() {
		if !returned {
			s.panicked(r.panicError(recover()))
		}
		r.fiber.DropThreadLocks()
		r.worker.credits++ // the root has ended
		r.worker.enter(outer)
		s.ended.Await()
		s.paths.Leave()
		ended(cmp.Or(s.err, s.cause))
	}()
	r.worker.enter(&s.base)
	t := r.worker.task
	t.Fail(root(t))
	returned = true
}

// runMain runs the program's part under Main.
func (rt *Runtime) runMain(ctx context.Context, root func(*Task) error) error {
	if host := rt.config.host; host != nil {
		return host.Run(ctx, rt.config.abort)
	}
	return rt.Run(ctx, root)
}

// endHost does nothing for a program that has no host.
func (c *config) endHost(failure error) {
	if c.host != nil {
		c.host.End(failure)
	}
}
