package sched

import (
	"cmp"
	"context"
	"errors"

	"github.com/spindle/spindle/internal/hook"
	"github.com/spindle/spindle/internal/measure/clock"
)

// What packages par and cluster need, and users do not.
func init() {
	hook.Loop, hook.Go, hook.Ending, hook.Workers = runLoop, goFor, ending, workersFor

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
		return option(func(c *setup) error {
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
		defer s.followClosing()()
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

// goFor is [hook.Go].
func goFor(ctx context.Context, f func()) error {
	rt, err := admitFor(ctx)
	if err != nil {
		return err
	}
	tags, _, err := rt.tagsFor(ctx, callingRunner())
	if err != nil {
		rt.background.release(1)
		return err
	}
	rt.background.labelOf(tags).submit(func(t *Task) {
		r, returned := t.worker.runner.Load(), false
		defer func() { r.exitReported = !returned }()
		f()
		returned = true
	})
	return nil
}

// ending is [hook.Ending].
func ending() {
	if r := callingRunner(); r != nil {
		r.worker.account.FinishEarly()
	}
}

// workersFor is [hook.Workers].
func workersFor(ctx context.Context) int {
	rt := chosenBy(ctx)
	if rt == nil && !clock.InBubble() {
		rt = Default()
	}
	if rt == nil {
		return defaultWorkers()
	}
	return len(rt.workers)
}
