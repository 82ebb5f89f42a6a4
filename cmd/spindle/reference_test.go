package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/spindle/spindle/internal/testing/manual"
)

func TestReferenceListsEveryCommand(t *testing.T) {
	var list strings.Builder
	for _, command := range newRootCommand().Commands() {
		fmt.Fprintf(&list, "- `spindle %s`: %s\n", command.Use, command.Short)
		command.Flags().VisitAll(func(f *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(f)
			if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
				usage += " (default " + f.DefValue + ")"
			}
			fmt.Fprintf(&list, "  - `%s`: %s\n", strings.TrimSpace("--"+f.Name+" "+value), usage)
		})
	}
	manual.Generated(t, "../..", "command", list.String(), *update)
}
