package sched

import (
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/report"
)

// StuckAfter sets how long tasks must have been stuck, such as in a cycle of waits,
// before the runtime writes [Runtime.Waits] to standard error. The default is ten
// seconds, and 0 is never. The program goes on either way.
func StuckAfter(d time.Duration) Option {
	return option(func(c *setup) error { return inOption("StuckAfter", c.SetStuckAfter(d)) })
}

// Waits describes, for people, what each of rt's tasks waits for, at which line and
// for how long; who holds that, where it is known; and any cycle. Like tasks are
// grouped. The wording may change.
//
// It needs no free worker, but stops the process while it reads every goroutine's
// stack. Under [Main], SIGUSR1 writes the same to standard error.
func (rt *Runtime) Waits() string {
	rt.mustExist()
	return rt.engine.Waits()
}

// tellWaitsOnSignal serves the signal that asks for [Runtime.Waits], until stop is called.
func (rt *Runtime) tellWaitsOnSignal() (stop func()) {
	if waitsSignal == nil {
		return func() {}
	}
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, waitsSignal)
	go func() {
		for range requests {
			report.Tell("spindle: who waits for what\n" + strings.TrimSuffix(rt.Waits(), "\n"))
		}
	}()
	return func() {
		signal.Stop(requests)
		close(requests)
	}
}
