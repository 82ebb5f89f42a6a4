package sched

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/report"
)

// The exit statuses of Main. The last is that of an uncaught panic in Go.
const (
	statusError = 1
	statusUsage = 2
	statusPanic = 2
)

// signalGrace is how long tasks have to end after a signal.
const signalGrace = 2 * time.Second

// Main parses the command line, with the flags that the program has put on
// [flag.CommandLine], and runs root on a new [Default] runtime. Then it prints
// the counters that were asked for, however the run has ended.
//
// It returns on success. Otherwise it prints the cause and exits: with status 1
// after an error or if the counters could not be written, and 2 after a panic or,
// before any work, for a bad flag.
// SIGINT and SIGTERM cancel root's context. Main then exits with 128 plus the
// signal's number, as soon as the tasks have ended, a second signal comes, or
// two seconds have passed.
func Main(root func(*Task) error, opts ...Option) {
	flags := RegisterFlags(flag.CommandLine)
	err := config.Parse(flag.CommandLine, os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		os.Exit(0)
	}
	if err == nil && root == nil {
		err = errNilFunction("Main")
	}
	outcome := make(chan error, 1)
	finish := func(err error) {
		select {
		case outcome <- err:
		default: // the first one counts
		}
	}
	var rt *Runtime
	if err == nil {
		rt, err = flags.start(setup{abort: finish}, opts)
	}
	if errors.Is(err, errConfigPrinted) {
		os.Exit(0)
	}
	if err != nil {
		complain(err)
		if failed, ok := errors.AsType[exitCoder](err); ok {
			os.Exit(failed.ExitCode())
		}
		os.Exit(statusUsage)
	}

	if note := flags.flags.Stranded(os.Args[1:]); note != "" {
		report.Tell("spindle: " + note)
	}

	stopTelling := rt.tellWaitsOnSignal()
	signals := make(chan os.Signal, 2)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		if !signal.Ignored(s) { // as a shell has it for a job in the background
			signal.Notify(signals, s)
		}
	}
	ctx, cancel := context.WithCancelCause(engine.AsMain(context.Background()))
	go func() { finish(errors.Join(rt.runMain(ctx, root), rt.shutDown())) }()
	status, failure := awaitEnd(outcome, signals, cancel)
	cancel(nil)
	signal.Stop(signals)
	stopTelling()

	if rt.report() != nil {
		status = max(status, statusError)
	}
	rt.config.endHost(failure)
	if status != 0 {
		os.Exit(status)
	}
}

// awaitEnd waits for the outcome or a signal, says what went wrong, and returns
// the exit status with its cause.
func awaitEnd(outcome <-chan error, signals <-chan os.Signal, cancel context.CancelCauseFunc) (int, error) {
	var received os.Signal
	select {
	case err := <-outcome:
		if err == nil {
			return 0, nil
		}
		complain(err)
		if _, panicked := errors.AsType[*PanicError](err); panicked {
			return statusPanic, err
		}
		return statusError, err
	case received = <-signals:
	}
	cause := fmt.Errorf("%w by signal: %v", context.Canceled, received)
	cancel(cause)
	select {
	case err := <-outcome:
		complain(cmp.Or(err, cause))
	case <-signals:
		complain(cause)
	case <-time.After(signalGrace):
		complain(fmt.Errorf("%w; tasks were still running %v later (a program that needs longer can use sched.RegisterFlags in place of Main)", cause, signalGrace))
	}
	if received == os.Interrupt {
		return 128 + int(syscall.SIGINT), cause
	}
	return 128 + int(syscall.SIGTERM), cause
}

func complain(err error) { report.Tell(fmt.Sprintf("%s: %v", filepath.Base(os.Args[0]), err)) }

// A host is an Option from package cluster, which makes the program one of several processes. Main
// calls its methods in this order, and Flags.Start only Prepare, and End if it fails.
type host interface {
	// Prepare may change the settings, just before the runtime starts. It returns the job that the runtime prints for.
	Prepare(*config.Settings) (report.Job, error)
	// Run takes the place of running root. abort ends the program, although tasks are running.
	Run(ctx context.Context, abort func(error)) error
	// End follows the last print, with why the program failed, or nil. It may come
	// without the others, or before Run has returned.
	End(failure error)
}

// An exitCoder is an error of a host that is not the command line's fault.
type exitCoder interface {
	error
	ExitCode() int
}

// runMain runs the program's part under Main.
func (rt *Runtime) runMain(ctx context.Context, root func(*Task) error) error {
	if host := rt.config.host; host != nil {
		return host.Run(ctx, rt.config.abort)
	}
	return rt.Run(ctx, root)
}

// endHost does nothing for a program that has no host.
func (c *setup) endHost(failure error) {
	if c.host != nil {
		c.host.End(failure)
	}
}
