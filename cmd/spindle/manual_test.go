package main

import (
	"errors"
	"path"
	"slices"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/manual"
)

func parseOnly(args []string) error {
	command, rest, err := newRootCommand().Find(args)
	if err != nil {
		return err
	}
	return command.ParseFlags(rest)
}

func TestTheManualsCommandLinesParse(t *testing.T) {
	checked := 0
	for _, page := range manual.Read(t, "../..") {
		for _, command := range page.Commands() {
			at := slices.IndexFunc(command.Words, func(word string) bool { return path.Base(word) == "spindle" })
			if at < 0 || command.Words[0] == "go" {
				continue
			}
			checked++
			if err := parseOnly(command.Words[at+1:]); err != nil && !errors.Is(err, pflag.ErrHelp) {
				t.Error(command.Errorf("%w", err))
			}
		}
	}
	require.Greater(t, checked, 15)
	require.ErrorContains(t, parseOnly([]string{"scale", "--htlm", "report.html", "--", "./program"}), "unknown flag")
	require.ErrorContains(t, parseOnly([]string{"scael"}), "unknown command")
}
