package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/text"
)

// maxLocalities is per host. Each takes a thread and two pipes of this process.
const maxLocalities = 1024

// runOptions holds the flags of run.
type runOptions struct {
	localities int
	noBind     bool
	tagOutput  bool
	grace      time.Duration
}

func newRunCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run -n N [flags] -- PROGRAM [ARG...]",
		Short: "Run a program as N localities on this machine",
		Long: `Run starts N copies of a program that calls cluster.Main, each on CPUs of its own.
Their output is passed on in whole lines, and standard input goes to locality 0.
The exit status is that of locality 0, which decides whether the job survives
the loss of another.`,
		Example: `  spindle run -n 4 -- ./distuts --tree=T1`,
		Args: func(command *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("name the program to run, after --")
			case !command.Flags().Changed("localities"):
				return errors.New("give the number of localities, as in -n 4")
			case o.localities < 1 || o.localities > maxLocalities:
				return fmt.Errorf("-n %d: give a number from 1 to %d", o.localities, maxLocalities)
			case o.grace < 0:
				return fmt.Errorf("--grace=%v: give a time that is not negative", o.grace)
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			j := job{runOptions: o, command: args, console: newConsole(command.OutOrStdout(), command.ErrOrStderr())}
			// Where there are no masks, the system spreads the processes.
			if _, err := machine.Allowed(); err == nil && !o.noBind {
				var remark string
				if j.masks, remark = divide(machine.Host().CPUs, o.localities); remark != "" {
					j.console.remark("%s", remark)
				}
			}
			return j.run()
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false) // what follows the program is the program's
	flags.IntVarP(&o.localities, "localities", "n", 0, "start `N` processes")
	flags.BoolVar(&o.noBind, "no-bind", false, "let every locality use every CPU")
	flags.BoolVar(&o.tagOutput, "tag-output", false, "put the locality's number before each line")
	flags.DurationVar(&o.grace, "grace", 3*time.Second, "kill what is left `TIME` after a signal, or after locality 0 fails")
	return command
}

// divide gives each of n localities a run of neighbouring cores, or one CPU if
// there are too few. The first get what is left over, since locality 0 also runs
// the server.
func divide(cpus []machine.CPU, n int) (masks [][]int, remark string) {
	units := machine.Split(cpus, machine.ByCore)
	if cores := units; n > len(cores) {
		remark = fmt.Sprintf("%d localities share %s", n, text.Count(len(cores), "core"))
		// Each core's first thread comes before any second one, so sharers are spread.
		units = nil
		for thread := 0; len(units) < len(cpus); thread++ {
			for _, core := range cores {
				if thread < len(core) {
					units = append(units, core[thread:thread+1])
				}
			}
		}
		if n > len(cpus) {
			remark = fmt.Sprintf("%d localities share %s", n, text.Count(len(cpus), "CPU"))
		}
		for rank := range n {
			masks = append(masks, machine.IDs(units[rank%len(units)]))
		}
		return masks, remark
	}
	for left := n; left > 0; left-- {
		share := (len(units) + left - 1) / left
		masks = append(masks, machine.IDs(slices.Concat(units[:share]...)))
		units = units[share:]
	}
	return masks, ""
}
