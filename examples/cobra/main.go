// Cobra is a program with subcommands that owns its main function. It adds
// Spindle's flags to cobra's persistent ones, so every subcommand has them:
//
//	go run ./examples/cobra primes --below=10000000 --threads=2 --print-counters
//	go run ./examples/cobra digest go.mod LICENSE --print-counter=/threads/idle-rate
//	go run ./examples/cobra primes --help
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spindle/spindle/sched"
)

func main() {
	started, err := execute(os.Args[1:])
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "cobra:", err)
	if !started {
		os.Exit(2)
	}
	os.Exit(1)
}

// execute runs a command line. started is false if the line itself was wrong.
func execute(args []string) (started bool, err error) {
	set := flag.NewFlagSet("spindle", flag.ContinueOnError)
	flags := sched.RegisterFlags(set)

	var stop func() error
	root := &cobra.Command{
		Use:           "cobra",
		Short:         "Count primes and digest files, in parallel",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			stop, err = flags.Start()
			started = err == nil
			return err
		},
	}
	root.AddCommand(primesCommand(), digestCommand())
	root.PersistentFlags().AddGoFlagSet(set)
	root.PersistentFlags().VisitAll(func(f *pflag.Flag) {
		f.Hidden = f.Hidden || strings.HasPrefix(f.Name, "hpx:") // they work all the same
	})

	if args, err = flags.Expand(args); err != nil {
		return false, err
	}
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	if err = root.Execute(); !started {
		return false, err
	}
	return true, errors.Join(err, stop()) // not in PersistentPostRunE, which an error skips
}
