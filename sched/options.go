package sched

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/timeline"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/text"
)

// An Option configures a runtime. Under [New], options beat the environment and the
// file that it names. Under [Main] and [Flags.Start] they are the program's defaults,
// and flags, the environment and the file beat them.
type Option interface{ configure(*setup) error }

type option func(*setup) error

func (o option) configure(c *setup) error { return o(c) }

type setup struct {
	config.Settings
	pools      []setup // one for each of Pools
	placing    placing
	binder     config.Binder
	timeline   *timeline.Timeline // nil unless one was asked for
	onFailure  func(error)
	maxPending int
	beforeHost *config.Settings // as they were given, if a host may have changed them
	abort      func(error)      // Main's way to end the program
	host       host             // nil unless package cluster runs the program
	job        report.Job       // the other localities, if a host has joined any
}

// Workers sets the number of workers, from 1 to 4096. The default is GOMAXPROCS,
// or the cgroup's CPU quota if that is lower. Go runs no more than GOMAXPROCS of
// them at once. For one on each core, give Setting("threads", "cores").
func Workers(n int) Option {
	return option(func(c *setup) error {
		c.Threads = n
		return inOption("Workers", machine.CheckThreads(n))
	})
}

// A Binding says how workers are placed on CPUs. Besides the constants, it may be a
// list of the kernel's CPU numbers, as in "0,2,4-7", or a mapping in HPX's form, as
// in "thread:0-3=core:0-3.pu:0". docs/placement.md has the details.
type Binding string

const (
	// BindAuto is the default. It gives each worker one CPU, on a core of its own
	// while there is one, and pins the worker there only while that is safe and pays.
	// Every other binding keeps its pins.
	BindAuto Binding = "auto"
	// BindBalanced fills cores before their siblings, and numbers neighbours in a row.
	BindBalanced Binding = "balanced"
	// BindCompact fills each core's hardware threads before the next core.
	BindCompact Binding = "compact"
	// BindScatter takes packages, NUMA nodes and L3 caches in turn.
	BindScatter Binding = "scatter"
	// BindNUMABalanced is BindBalanced with an equal share for each NUMA node.
	BindNUMABalanced Binding = "numa-balanced"
	// BindNone runs the workers as ordinary goroutines.
	BindNone Binding = "none"
)

// Bind sets how workers are placed on CPUs. To let each move within its core, L3 cache
// or NUMA node, add a [Setting] such as Setting("bind-to", "core").
func Bind(b Binding) Option {
	return option(func(c *setup) error {
		c.Bind = string(b)
		return inOption("Bind", machine.CheckBind(c.Bind))
	})
}

// An IdleMode says how a worker waits for work.
type IdleMode string

const (
	// IdleAdaptive is the default. A worker spins for up to 200 µs while work has lately
	// come back that soon, and otherwise goes to sleep almost at once.
	IdleAdaptive IdleMode = "adaptive"
	// IdleSpin keeps idle workers spinning, which costs a CPU each and saves the time to
	// wake them. At most GOMAXPROCS-1 do so, which leaves room for other goroutines.
	IdleSpin IdleMode = "spin"
	// IdleSleep puts a worker to sleep as soon as it finds no work.
	IdleSleep IdleMode = "sleep"
)

// Idle sets how workers wait for work.
func Idle(mode IdleMode) Option {
	return option(func(c *setup) error {
		c.Idle = string(mode)
		return inOption("Idle", config.CheckIdle(c.Idle))
	})
}

// AnnotateTasks sets whether Go's tools see the names from [Task.Named] and
// [WithName]. The default is off.
//
// When on, each named task has the profiler label "task", beside those of its
// Run's context, and is a region of that name in an execution trace. That makes
// a named task dearer, and leaves the others as they are.
func AnnotateTasks(on bool) Option {
	return option(func(c *setup) error {
		c.AnnotateTasks = &on
		return nil
	})
}

// MeasureSpan sets whether the runtime measures the program's work and span, which bound its
// speed-up on any number of workers, and reports them under /span. That adds about a
// microsecond to each task and fork, so the other counters of such a run mislead
// where tasks are short.
func MeasureSpan(on bool) Option {
	return option(func(c *setup) error {
		c.MeasureSpan = &on
		return nil
	})
}

// MaxPending bounds how many tasks from [Runtime.Apply] and [Runtime.Submit] may
// be waiting to start. Beyond it Apply returns [ErrFull], and Submit waits. What
// the runtime's own tasks spawn is never bounded. The default is no bound.
func MaxPending(n int) Option {
	return option(func(c *setup) error {
		if c.maxPending = n; n < 1 {
			return fmt.Errorf("sched: option MaxPending: the bound is %d; give 1 or more, or leave the option out", n)
		}
		return nil
	})
}

// OnFailure sets a handler for the tasks that belong to no Run. It gets their
// panics, which would otherwise end the process, and their [Task.Fail] errors
// and Goexits, of which [Runtime.Close] would otherwise return the first. It is
// called by the failing task, so calls may overlap.
func OnFailure(handle func(error)) Option {
	return option(func(c *setup) error {
		if handle == nil {
			return errNilFunction("OnFailure")
		}
		c.onFailure = handle
		return nil
	})
}

// Setting gives any setting a value, as its flag would: Setting("clock", "^tsc") stands
// for --clock=^tsc, and Setting("config", path) names a file. docs/reference.md lists them.
func Setting(name, value string) Option {
	return option(func(c *setup) error { return inOption("Setting("+text.Quote(name)+")", c.Set(name, value)) })
}

func inOption(name string, err error) error {
	if err != nil {
		return fmt.Errorf("sched: option %s: %w", name, err)
	}
	return nil
}

func (c *setup) apply(opts []Option) error {
	for _, opt := range opts {
		if opt == nil {
			return errors.New("sched: nil Option")
		}
		if h, ok := opt.(host); ok {
			c.host = h
		} else if err := opt.configure(c); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(c.Classes, func(class config.Class) bool { return class.Pool == "" }) {
		c.Classes = withDefault(c.Classes) // so that a file can adjust that too
	}
	return nil
}
