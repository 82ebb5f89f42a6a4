package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/testing/compat"
)

var update = flag.Bool("update", false, "add what is new to the records in internal/testing/compat")

func TestReleasedCommands(t *testing.T) {
	root := newRootCommand()
	root.InitDefaultVersionFlag()
	compat.Check(t, "command", commandFacts(root), *update)
}

func commandFacts(command *cobra.Command) []string {
	facts := []string{command.CommandPath()}
	command.LocalFlags().VisitAll(func(f *pflag.Flag) {
		facts = append(facts, fmt.Sprintf("%s --%s %s", command.CommandPath(), f.Name, f.Value.Type()))
		if f.Shorthand != "" {
			facts = append(facts, fmt.Sprintf("%s -%s is --%s", command.CommandPath(), f.Shorthand, f.Name))
		}
	})
	for _, subcommand := range command.Commands() {
		facts = append(facts, commandFacts(subcommand)...)
	}
	return facts
}

func TestReleasedReports(t *testing.T) {
	var facts []string
	for _, name := range compat.Saved(t, "report-*.json") {
		path := compat.SavedPath(t, name)
		r := fileReader{stderr: io.Discard}
		require.NoError(t, r.read(path), "this is a BREAK: a released report no longer opens")
		facts = append(facts, fmt.Sprintf("%s has the command %q, the failures %q and the remarks %q", name, r.command, r.failures, r.remarks))
		for i, in := range r.inputs {
			facts = append(facts, fmt.Sprintf("%s input %d %q has %s", name, i+1, in.Source, compat.Fingerprint(in.Samples)))
		}
		// The rules may improve, but must still find the runs in these counters.
		for _, run := range r.report().Runs {
			facts = append(facts, fmt.Sprintf("%s explains %d runs on %d workers", name, run.Repeats, run.Workers))
		}

		decoder := json.NewDecoder(strings.NewReader(contentOf(t, path)))
		decoder.DisallowUnknownFields()
		require.NoError(t, decoder.Decode(new(saved[explain.Report])), "this is a BREAK: %s has a member that is gone", name)
	}
	compat.Check(t, "reports", facts, *update)
}
