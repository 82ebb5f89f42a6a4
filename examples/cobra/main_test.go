package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

func TestSpindlesFlagsWorkAroundASubcommand(t *testing.T) {
	const workers = "/threads{locality#0/worker-thread#*}/idle-rate"
	for name, line := range map[string]string{
		"after it":  "primes --below 1000 --threads=3 --print-counters=" + workers,
		"before it": "--threads 3 --print-counter " + workers + " primes --below=1000",
		"as in HPX": "--hpx:thr 3 primes --below 1000 --hpx:print-counter-res " + workers,
	} {
		t.Run(name, func(t *testing.T) {
			got := testenv.NewChild(t, main, strings.Fields(line)...).Outcome(t)
			require.Zero(t, got.Status, got.Stderr)
			require.Regexp(t, `^168 primes below 1000\n(/threads.*/idle-rate,1,.*\n){3}$`, got.Stdout)
		})
	}
}

// The digest is the first example of FIPS 180.
func TestTheCountersArePrintedAfterAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "abc")
	child := testenv.NewChild(t, main, "digest", "no such file", "abc", "--print-counters")
	child.Dir = filepath.Dir(path)
	require.NoError(t, os.WriteFile(path, []byte("abc"), 0o600))
	got := child.Outcome(t)
	require.Equal(t, 1, got.Status)
	require.Contains(t, got.Stderr, "open no such file")
	require.Contains(t, got.Stdout, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  abc\n")
	require.Contains(t, got.Stdout, "/idle-rate,")
}

func TestMistakesStopItBeforeAnyWork(t *testing.T) {
	for name, tc := range map[string]struct{ line, want string }{
		"no = after the subcommand":  {"digest main.go --print-counters /threads/idle-rate", `write --print-counters="/threads/idle-rate"`},
		"no = before the subcommand": {"--print-counters /threads/idle-rate primes", "only after an ="},
		"bad counter":                {"primes --print-counter=/threads/idlerate", "/threads/idle-rate"},
		"HPX's alone":                {"primes --hpx:queuing=static", "no meaning in Spindle"},
	} {
		t.Run(name, func(t *testing.T) {
			got := testenv.NewChild(t, main, strings.Fields(tc.line)...).Outcome(t)
			require.Equal(t, 2, got.Status)
			require.Empty(t, got.Stdout)
			require.Contains(t, got.Stderr, tc.want)
			require.Equal(t, 1, strings.Count(got.Stderr, "\n"), got.Stderr)
		})
	}
}

func TestHelpShowsEachFlagOnce(t *testing.T) {
	got := testenv.NewChild(t, main, "primes", "--help").Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.Contains(t, got.Stdout, "--below")
	require.Contains(t, got.Stdout, "--print-counter-interval INTERVAL")
	require.NotContains(t, got.Stdout, "hpx:")
}
