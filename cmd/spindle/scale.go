package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/spindle/spindle/cmd/spindle/internal/gobuild"
	"github.com/spindle/spindle/internal/machine"
)

const (
	maxRepeats = 1000

	// Unless --repeats is given, there are more than the usual ones only while noise hides the answer.
	usualRepeats = 3
	noisyRepeats = 9
)

// scaleOptions holds the flags of scale.
type scaleOptions struct {
	workers      []int
	repeats      int
	untilSettled bool
	build        *gobuild.Command // nil unless the command is go run or go test
	timeout      time.Duration
	noSpan       bool
	input        string
	showOutput   bool
	quiet        bool
	outputs
}

func newScaleCommand() *cobra.Command {
	var o scaleOptions
	command := &cobra.Command{
		Use:   "scale [flags] -- PROGRAM [ARG...]",
		Short: "Run a Go program on 1, 2, 4, ... CPUs, and name the line that stops it scaling",
		Long: `Scale times a program on several numbers of CPUs, a few times each. Given go run
or go test, it also traces it, and names the lines at fault; the module needs no
change, and gets none. It sets GOMAXPROCS and Spindle's workers through the
environment, and puts their number in place of {workers} in ARG.
After Ctrl-C or a failure it reports the runs so far.`,
		Example: `  spindle scale -- go run . input.txt
  spindle scale -- go test -run=NONE -bench=Parse ./parser
  spindle scale --workers=1,6,12 --html report.html -- ./program --size=1000`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the program to run, after --")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if err := o.settle(args); err != nil {
				return err
			}
			o.untilSettled = !command.Flags().Changed("repeats")
			// Signals stay caught until the results are written.
			ctx, hurry, release := catchSignals()
			defer release()
			s := study{scaleOptions: o, findings: findings{command: args}, hurry: hurry, stderr: command.ErrOrStderr()}
			err := s.run(ctx)
			return errors.Join(err, o.write(command.OutOrStdout(), &s.findings))
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false) // what follows the program is the program's
	flags.IntSliceVarP(&o.workers, "workers", "w", doublings(min(runtime.NumCPU(), runtime.GOMAXPROCS(0))), "the numbers of CPUs, as a `LIST` with commas")
	flags.IntVarP(&o.repeats, "repeats", "r", usualRepeats, "run `N` times on each number of CPUs; without this flag, noisy runs are repeated up to 9 times")
	flags.DurationVar(&o.timeout, "timeout", 0, "stop if one run takes longer than `TIME`, such as 90s (default none)")
	flags.BoolVar(&o.noSpan, "no-span", false, "leave out the run that measures work and span")
	flags.StringVar(&o.input, "input", "", "give each run `FILE` as its standard input (default none)")
	flags.BoolVar(&o.showOutput, "show-output", false, "pass the program's output to standard error")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "show no progress")
	o.addFlags(command)
	return command
}

// doublings returns 1, 2, 4, ... and last the limit itself.
func doublings(limit int) (counts []int) {
	for n := 1; n < limit; n *= 2 {
		counts = append(counts, n)
	}
	return append(counts, limit)
}

// settle checks the options, and sorts the workers.
func (o *scaleOptions) settle(command []string) error {
	for _, n := range o.workers {
		if err := machine.CheckThreads(n); err != nil {
			return usageError("--workers: %w", err)
		}
	}
	o.workers = slices.Compact(slices.Sorted(slices.Values(o.workers)))
	if o.repeats < 1 || o.repeats > maxRepeats {
		return usageError("--repeats=%d: give a number from 1 to %d", o.repeats, maxRepeats)
	}
	if o.timeout < 0 {
		return usageError("--timeout=%v: give a time that is not negative", o.timeout)
	}
	if o.input != "" {
		info, err := os.Stat(o.input)
		if err == nil && !info.Mode().IsRegular() {
			err = fmt.Errorf("%s is no plain file, and each run must read it anew", o.input)
		}
		if err != nil {
			return usageError("--input: %w", err)
		}
	}
	var err error
	if o.build, err = gobuild.Parse(command); err != nil {
		return usageError("%w", err)
	}
	return o.check(append([]string{o.input}, command...)...)
}
