package config

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// Parse parses args for a set that [Register] has seen, without exiting, panicking or
// printing, whatever the set's error handling. The exception is -h, for which it prints
// the set's usage and returns [flag.ErrHelp]. As in HPX, an --hpx: flag may be cut to a
// unique prefix, and may follow the arguments.
func Parse(fs *flag.FlagSet, args []string) error {
	args, err := expand(fs, args, true)
	if err != nil {
		return err
	}
	if err = parseQuietly(fs, args); err == nil {
		return nil
	}
	if errors.Is(err, flag.ErrHelp) {
		Register(fs).args = args
		fs.Usage()
		return flag.ErrHelp
	}
	// Package flag tells its errors apart by their text alone.
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		return unknownFlag(fs, name)
	}
	if name, ok := strings.CutPrefix(err.Error(), "flag needs an argument: -"); ok {
		return missingValue(name)
	}
	return fmt.Errorf("%w; -h lists the flags", err)
}

func parseQuietly(fs *flag.FlagSet, args []string) error {
	handling, output, usage := fs.ErrorHandling(), fs.Output(), fs.Usage
	defer func() {
		fs.Init(fs.Name(), handling)
		fs.SetOutput(output)
		fs.Usage = usage
	}()
	fs.Init(fs.Name(), flag.ContinueOnError)
	fs.SetOutput(io.Discard)
	fs.Usage = func() {}
	return fs.Parse(args)
}

func missingValue(name string) error {
	return fmt.Errorf("--%s needs a value; write --%s=VALUE", name, name)
}

func unknownFlag(fs *flag.FlagSet, name string) error {
	names := []string{"help"}
	fs.VisitAll(func(f *flag.Flag) { names = append(names, f.Name) })
	nearest := text.Nearest(name, names)
	if slices.Contains([]string{"workers", "jobs", "j", "procs", "cpus", "cores"}, name) && slices.Contains(names, "threads") {
		nearest = "threads"
	}
	return fmt.Errorf("unknown flag %s; the nearest is --%s, and -help=all lists them all", text.Quote("--"+name), nearest)
}
