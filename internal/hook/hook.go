// Package hook gives packages par and cluster the parts of package sched that are not public.
// sched sets the variables when it is initialized.
//
// Each runs on the context's runtime, else the calling task's, else the default
// one. Each may be called from a task, which is suspended if it must wait, or
// from a goroutine.
package hook

import "context"

// A Body runs the indices from lo up to hi. ctx is done when the loop is.
type Body func(ctx context.Context, lo, hi int) error

var (
	// Loop calls body on pieces of the range from 0 up to n, where n > 0, and
	// returns when no call is running. With a grain of 0 it sizes the pieces by
	// timing them; otherwise each starts at a multiple of grain and is that long, but
	// for the last.
	//
	// It returns nil if every index ran without an error. Otherwise it drops the
	// pieces that have not started, and returns the first error or the cause of ctx.
	// If body panics or calls Goexit, Loop panics with a *sched.PanicError.
	Loop func(ctx context.Context, n, grain int, body Body) error

	// Go queues f as a task that belongs to no Run, under the context's task name. It
	// fails only if the runtime is closed. f must recover its own panics, and report its own Goexit.
	Go func(ctx context.Context, f func()) error

	// Ending counts the caller, if it is a task of Go, as finished, so that the counts are exact
	// for whoever it wakes next. The task must not wait afterwards.
	Ending func()

	// Workers returns the number of workers that Loop and Go would use.
	Workers func(ctx context.Context) int
)
