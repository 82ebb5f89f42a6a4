package sched

import (
	"context"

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
	hook.Hosted = func(h hook.Host) any {
		return Option(func(c *config) error {
			c.host = h
			return nil
		})
	}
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
