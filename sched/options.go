package sched

import (
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/settings"
	"github.com/spindle/spindle/internal/timeline"
)

// An Option configures a runtime. Under [New], options beat the environment.
// Under [Main] and [Flags.Start] they are the program's defaults, and flags and
// the environment beat them.
type Option func(*config) error

type config struct {
	settings.Settings
	timeline   *timeline.Timeline // nil unless one was asked for
	onFailure  func(error)
	maxPending int
	guest      bool        // the runtime started by itself
	abort      func(error) // Main's way to end the program
}

// Workers sets the number of workers, from 1 to 4096. The default is GOMAXPROCS.
// Go runs no more than GOMAXPROCS of them at once.
func Workers(n int) Option {
	return func(c *config) error {
		c.Threads = n
		return inOption("Workers", settings.CheckThreads(n))
	}
}

// A Binding says how workers are placed on CPUs.
type Binding string

const (
	// BindAuto is the default. It locks each worker to a thread and pins that to one
	// CPU of the process's mask, taking the CPUs in turn.
	BindAuto Binding = "auto"
	// BindNone runs the workers as ordinary goroutines.
	BindNone Binding = "none"
)

// Bind sets how workers are placed on CPUs.
func Bind(b Binding) Option {
	return func(c *config) error {
		c.Bind = string(b)
		return inOption("Bind", settings.CheckBind(c.Bind))
	}
}

// MaxPending bounds how many tasks from [Runtime.Apply] and [Runtime.Submit] may
// be waiting to start. Beyond it Apply returns [ErrFull], and Submit waits. What
// the runtime's own tasks spawn is never bounded. The default is no bound.
func MaxPending(n int) Option {
	return func(c *config) error {
		if c.maxPending = n; n < 1 {
			return fmt.Errorf("sched: option MaxPending: the bound is %d; give 1 or more, or leave the option out", n)
		}
		return nil
	}
}

// OnFailure sets a handler for the tasks that belong to no Run. It gets their
// panics, which would otherwise end the process, and their [Task.Fail] errors
// and Goexits, of which [Runtime.Close] would otherwise return the first. It is
// called by the failing task, so calls may overlap.
func OnFailure(handle func(error)) Option {
	return func(c *config) error {
		if handle == nil {
			return errNilFunction("OnFailure")
		}
		c.onFailure = handle
		return nil
	}
}

func inOption(name string, err error) error {
	if err != nil {
		return fmt.Errorf("sched: option %s: %w", name, err)
	}
	return nil
}

func (c *config) apply(opts []Option) error {
	for _, opt := range opts {
		if opt == nil {
			return errors.New("sched: nil Option")
		}
		if err := opt(c); err != nil {
			return err
		}
	}
	return nil
}
