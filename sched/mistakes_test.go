package sched_test

import (
	"context"
	"flag"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

func ownFlags() (*flag.FlagSet, *sched.Flags) {
	fs := flag.NewFlagSet("own", flag.ContinueOnError)
	fs.SetOutput(io.Discard)
	return fs, sched.RegisterFlags(fs)
}

func TestStopMayBeCalledAfterStartHasFailed(t *testing.T) {
	fs, flags := ownFlags()
	require.NoError(t, fs.Parse([]string{"--threads=0"}))
	stop, err := flags.Start()
	require.ErrorContains(t, err, "--threads")
	require.NoError(t, stop())
}

func TestAFlagThatIsParsedAfterStartIsRefused(t *testing.T) {
	fs, flags := ownFlags()
	require.NoError(t, fs.Parse([]string{"--threads=1"}))
	stop, err := flags.Start()
	require.NoError(t, err)
	again, other := fs.Parse([]string{"--threads=1"}), fs.Parse([]string{"--threads=2"})
	require.NoError(t, stop())
	require.NoError(t, again)
	require.ErrorContains(t, other, "call Flags.Start after the flags are parsed")

	require.NoError(t, fs.Parse([]string{"--threads=2"}))
	stop, err = flags.Start()
	require.NoError(t, err)
	workers := testenv.Value(t, sched.Default().Snapshot(), "/scheduler{locality#0/total}/count/workers")
	require.NoError(t, stop())
	require.EqualValues(t, 2, workers)
}

func TestARequestThatDoesNothingGetsOneNote(t *testing.T) {
	testenv.SkipEmulated(t)
	idle := func(*sched.Task) error { return nil }
	library := func() { _ = sched.Run(context.Background(), idle) }
	neverStarted := func() {
		sched.RegisterFlags(flag.CommandLine)
		_ = flag.Set("threads", "1")
		library()
	}
	afterMain := func() {
		sched.Main(func(*sched.Task) error { flag.Parse(); return nil })
		library()
	}
	for name, tc := range map[string]struct {
		program              func()
		variable, args, want string
	}{
		"Start is never called":      {neverStarted, "", "", "spindle: --threads does not apply to work that begins before Flags.Start"},
		"a variable and no runtime":  {library, "SPINDLE_EXPLAIN=1", "", "spindle: SPINDLE_EXPLAIN does not cover"},
		"a variable that is off":     {library, "SPINDLE_PRINT_COUNTERS=0", "", ""},
		"flags that were used":       {afterMain, "", "--threads=1 --bind=none", ""},
		"a flag after an argument":   {mainOf(idle), "", "--bind=none dir --explain", "spindle: --explain follows an argument"},
		"a flag after the dashes":    {mainOf(idle), "", "--bind=none dir -- --explain", ""},
		"perhaps a subcommand's own": {mainOf(idle), "", "--bind=none serve --config=x", ""},
	} {
		t.Run(name, func(t *testing.T) {
			child := testenv.NewChild(t, tc.program, strings.Fields(tc.args)...)
			child.Env = append(child.Env, strings.Fields(tc.variable)...)
			got := child.Outcome(t)
			require.Zero(t, got.Status, got.Stderr)
			require.Contains(t, got.Stderr, tc.want)
			require.Equal(t, min(len(tc.want), 1), strings.Count(got.Stderr, "\n"), got.Stderr)
		})
	}
}

func TestARuntimeThatWasNeverStartedSaysSo(t *testing.T) {
	ctx, task := context.Background(), func(*sched.Task) {}
	for _, rt := range []*sched.Runtime{nil, {}} {
		for name, call := range map[string]func(){
			"Apply":         func() { _ = rt.Apply(task) },
			"Close":         func() { _ = rt.Close() },
			"CloseContext":  func() { _ = rt.CloseContext(ctx) },
			"Pool":          func() { _, _ = rt.Pool("default") },
			"PrintCounters": func() { _ = rt.PrintCounters("") },
			"Run":           func() { _ = rt.Run(ctx, sevenTasks) },
			"Snapshot":      func() { rt.Snapshot() },
			"Submit":        func() { _ = rt.Submit(ctx, task) },
			"Waits":         func() { rt.Waits() },
		} {
			require.PanicsWithError(t,
				"sched: use of a nil or zero *Runtime; make one with New, since Default is nil unless Main or Flags.Start is running", call, name)
		}
	}
	require.PanicsWithValue(t, "sched: RegisterFlags with a nil set; package flag's own is flag.CommandLine", func() { sched.RegisterFlags(nil) })
}

func TestALocalThatIsReadTooEarlyPanics(t *testing.T) {
	const rest = " while a call of With is running; wait for the tasks first, with sched.Run or a loop of package par"
	var sums sched.Local[int]
	sums.With(func(*int) {
		require.PanicsWithValue(t, "sched: Local.Combine"+rest, func() { sums.Combine(func(a, b int) int { return a + b }) })
		require.PanicsWithValue(t, "sched: Local.All"+rest, func() { _ = slices.Collect(sums.All()) })
	})
}
