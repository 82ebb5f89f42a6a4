package sched

import (
	"errors"
	"flag"
	"os"
	"sync/atomic"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/report"
)

var defaultRuntime atomic.Pointer[Runtime]

// Default returns the runtime that [Main] or [Flags.Start] has made, or nil if
// none is running. In that case [Run] and package par start one by themselves.
func Default() *Runtime { return defaultRuntime.Load() }

// Flags is Spindle's part of a command line.
type Flags struct{ flags *config.Flags }

// RegisterFlags adds --threads, --print-counters and Spindle's other flags to
// fs, for a program that owns its main function. Call it after defining the
// program's own flags: where a name is taken, the program keeps it, and
// Spindle's flag is still there as --hpx:NAME. It wraps fs.Usage, so that -h shows
// only a few of Spindle's flags, and -help=all the rest.
func RegisterFlags(fs *flag.FlagSet) *Flags {
	if fs == nil {
		panic("sched: RegisterFlags with a nil set; package flag's own is flag.CommandLine")
	}
	return &Flags{config.Register(fs)}
}

// Expand prepares a command line, without the program's name, for any parser. It
// spells out each --hpx: flag that was cut to a unique prefix, as HPX allows, and
// returns an error that explains one of HPX's that has no meaning here. Calling it
// is optional; [Main] does the same.
func (f *Flags) Expand(args []string) ([]string, error) { return f.flags.Expand(args) }

// Start makes the [Default] runtime, once the flags have been parsed. A bad
// value or counter name is an error. stop closes the runtime, and prints the
// counters that were asked for. After an error it does nothing, and is not nil.
func (f *Flags) Start(opts ...Option) (stop func() error, err error) {
	rt, err := f.start(setup{}, opts)
	if err != nil {
		return func() error { return nil }, err
	}
	return rt.Close, nil
}

func (f *Flags) start(c setup, opts []Option) (*Runtime, error) {
	if Default() != nil {
		return nil, errSecondDefault
	}
	if err := c.apply(opts); err != nil {
		return nil, err
	}
	given, err := f.flags.Resolve(c.Settings, os.Args)
	if err != nil {
		return nil, err
	}
	if c.Settings = given; c.host != nil {
		c.beforeHost = &given
		c.job, err = c.host.Prepare(&c.Settings)
	}
	if err == nil && !c.onlyPrintsConfig() {
		err = report.Lists(os.Stdout, given.ListCounters, given.ListCounterInfos)
	}
	var rt *Runtime
	if err == nil {
		rt, err = start(c)
	}
	if err != nil {
		c.endHost(err)
		return nil, err
	}
	if !rt.engine.MakeDefault() {
		return nil, errors.Join(errSecondDefault, rt.Close())
	}
	defaultRuntime.Store(rt)
	f.flags.HoldWhile(func() bool { return Default() == rt })
	return rt, nil
}
