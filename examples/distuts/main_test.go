package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// The counts are the benchmark's published ones.
func TestPublishedCounts(t *testing.T) {
	if testenv.Slow() {
		t.Skip("four million hashes take too long in this build")
	}
	for name, want := range map[string]string{"T1": "T1: 4130071 nodes", "T3": "T3: 4112897 nodes"} {
		t.Run(name, func(t *testing.T) {
			got := testenv.NewChild(t, main, "--tree="+name).Outcome(t)
			require.Zero(t, got.Status, got.Stderr)
			require.Contains(t, got.Stdout, want)
		})
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for arg, want := range map[string]string{"--tree=T2": "give T1 or T3", "T3": "as --tree=T3"} {
		t.Run(arg, func(t *testing.T) {
			got := testenv.NewChild(t, main, arg).Outcome(t)
			require.Equal(t, 1, got.Status)
			require.Contains(t, got.Stderr, want)
		})
	}
}
