// Command spindle says why a program does not scale. docs/reference.md is its manual.
//
// Each subcommand has a file of its own, and a line in [newRootCommand].
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func main() {
	os.Exit(execute(newRootCommand()))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "spindle",
		Short:         "Find out why a Go program does not scale",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, subcommand := range []func() *cobra.Command{
		// One line for each subcommand.
		newTopoCommand,
		newExplainCommand,
		newScaleCommand,
		newDiffCommand,
		newTopCommand,
		newRunCommand,
	} {
		root.AddCommand(subcommand())
	}
	return root
}

// execute runs root, prints its error, and returns the exit status.
func execute(root *cobra.Command) int {
	// Cobra checks the flags and the arguments before this hook, so an error that comes earlier is one of usage.
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }

	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	sayError(root.ErrOrStderr(), err)
	if !understood {
		fmt.Fprintf(root.ErrOrStderr(), "See '%s --help'.\n", command.CommandPath())
		return statusUsage
	}
	if chosen, ok := errors.AsType[statusError](err); ok {
		return chosen.status
	}
	return statusFailed
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
