package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// catchSignals returns a context that the first signal cancels, with a
// [statusError] as its cause, and a channel that the second one closes.
func catchSignals() (ctx context.Context, second <-chan struct{}, release func()) {
	signals := make(chan os.Signal, 2)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	// Ctrl-C also ends a "| tee". Writing to it must then fail, not end us before the child.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(context.Background())
	again := make(chan struct{})
	go func() {
		if first, ok := (<-signals).(syscall.Signal); ok {
			cancel(statusError{fmt.Errorf("stopped by a signal (%v)", first), 128 + int(first)})
		}
		<-signals
		close(again)
	}()
	return ctx, again, func() {
		signal.Stop(pipes)
		signal.Stop(signals)
		close(signals)
		cancel(nil)
	}
}
