package sched_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func sevenTasks(task *sched.Task) error {
	fmt.Println("worked")
	tree(task, 2)
	return nil
}

func mainOf(root func(*sched.Task) error, opts ...sched.Option) func() {
	return func() { sched.Main(root, opts...) }
}

const taskCount = `/threads\{locality#0/total/total\}/count/cumulative,1,[\d.]+,\[s\],`

func TestMainPrintsTheCountersHoweverItEnds(t *testing.T) {
	t.Parallel() // it waits for alarms
	testenv.SkipEmulated(t)
	for name, tc := range map[string]struct {
		root          func(*sched.Task) error
		status, tasks int
		stderr        string
	}{
		"success":          {sevenTasks, 0, 7, ""},
		"error":            {func(*sched.Task) error { return errFirst }, 1, 1, "child: first\n"},
		"panic":            {func(task *sched.Task) error { task.Apply(explode); return nil }, 2, 2, "sched_test.explode"},
		"panic, then hang": {hangAfterPanic, 2, 1, "sched_test.explode"},
		"panic in a nested Run, then hang": {func(task *sched.Task) error {
			return sched.Run(task.Context(), hangAfterPanic)
		}, 2, 1, "sched_test.explode"},
		"panic that is handled, however late": {func(task *sched.Task) error {
			var told atomic.Bool
			go func() { _, _ = io.ReadAll(os.Stdin); told.Store(true) }()
			_ = sched.Run(task.Context(), func(task *sched.Task) error {
				task.Apply(func(*sched.Task) { holdUntil(told.Load); testenv.Burn(300 * time.Millisecond) }) // Main looks every 250 ms
				explode(task)
				return nil
			})
			return nil
		}, 0, 3, "sched_test.explode"},
		"panic outside the Run": {func(*sched.Task) error {
			return sched.Default().Apply(explode)
		}, 2, 1, "sched_test.explode"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			child := testenv.NewChild(t, mainOf(tc.root), "--threads=1", "--print-counters")
			stdin := must(child.StdinPipe())
			child.AwaitStderr(t, tc.stderr)
			require.NoError(t, stdin.Close())
			got := child.Outcome(t)
			require.Equal(t, tc.status, got.Status, got.Stderr)
			require.Regexp(t, fmt.Sprintf(`%s%d\n`, taskCount, tc.tasks), got.Stdout)
		})
	}
}

func TestMainPrintsTheCountersAfterASignal(t *testing.T) {
	t.Parallel() // it waits out the grace
	testenv.SkipEmulated(t)
	if runtime.GOOS == "windows" {
		t.Skip("needs signals")
	}
	listen := func(task *sched.Task) { _ = new(lock.Event).Wait(task.Context()) }
	deaf := func(*sched.Task) { time.Sleep(time.Hour) }
	for name, tc := range map[string]struct {
		wait          func(*sched.Task)
		signal        os.Signal
		status, tasks int
		stderr        string
	}{
		"SIGINT":                  {listen, os.Interrupt, 130, 1, "signal: interrupt"},
		"SIGTERM":                 {listen, syscall.SIGTERM, 143, 1, "signal: terminated"},
		"a task that ignores one": {deaf, syscall.SIGTERM, 143, 0, "still running 2s later (a program that needs longer can use sched.RegisterFlags"},
	} {
		t.Run(name, func(t *testing.T) {
			child := testenv.NewChild(t, mainOf(func(task *sched.Task) error {
				fmt.Fprintln(os.Stderr, "ready")
				tc.wait(task)
				return nil
			}), "--print-counters")
			child.AwaitStderr(t, "ready")
			require.NoError(t, child.Process.Signal(tc.signal))
			got := child.Outcome(t)
			require.Equal(t, tc.status, got.Status)
			require.Contains(t, got.Stderr, tc.stderr)
			require.Regexp(t, fmt.Sprintf(`%s%d\n`, taskCount, tc.tasks), got.Stdout)
		})
	}
}

func TestMainRefusesBadFlagsBeforeAnyWork(t *testing.T) {
	testenv.SkipEmulated(t)
	for name, tc := range map[string]struct{ args, want string }{
		"zero workers":    {"--threads=0", "threads"},
		"no number":       {"--hpx:threads=many", "many"},
		"unknown binding": {"--bind=nome", "none"},
		"unknown flag":    {"--print-conters", "--print-counters"},
		"unknown counter": {"--print-counter=/threads/idlerate", "/threads/idle-rate"},
		"no such worker":  {"--threads=2 --print-counters=/threads{locality#0/worker-thread#2}/idle-rate", "worker-thread#2"},
		"bad format":      {"--print-counters --print-counter-format=cvs", "csv"},
		"bad interval":    {"--print-counters --print-counter-interval=-5", "-5"},
		"no counter":      {"--print-counter-interval=5", "--print-counters"},
		"no directory":    {"--print-counters --print-counter-destination=missing/log", "missing"},
		"HPX's alone":     {"--hpx:queuing static", "no meaning"},
		"bad to reset":    {"--print-counter-at=startup --print-counter-reset=/threads/idlerate", "/threads/idle-rate"},
		"missing =":       {"--print-counters /threads/idle-rate", `--print-counters="/threads/idle-rate"`},
	} {
		t.Run(name, func(t *testing.T) {
			got := testenv.NewChild(t, mainOf(sevenTasks, sched.Bind(sched.BindNone)), strings.Fields(tc.args)...).Outcome(t)
			require.Equal(t, 2, got.Status)
			require.Empty(t, got.Stdout)
			require.Contains(t, got.Stderr, tc.want)
			require.LessOrEqual(t, strings.Count(got.Stderr, "\n"), 2, got.Stderr)
		})
	}
}

func TestWhoDecidesTheNumberOfWorkers(t *testing.T) {
	testenv.SkipEmulated(t)
	three := sched.Workers(3)
	withNew := func(opts ...sched.Option) func() {
		return func() { require.NoError(t, must(sched.New(opts...)).Close()) }
	}
	for name, tc := range map[string]struct {
		body      func()
		args, env string
		want      int
	}{
		"GOMAXPROCS":                     {mainOf(sevenTasks), "", "GOMAXPROCS=5", 5},
		"Main: the option":               {mainOf(sevenTasks, three), "", "GOMAXPROCS=5", 3},
		"Main: the environment, over it": {mainOf(sevenTasks, three), "", "SPINDLE_THREADS=4", 4},
		"Main: the flag, over both":      {mainOf(sevenTasks, three), "--threads 2", "SPINDLE_THREADS=4", 2},
		"New: the environment":           {withNew(), "", "SPINDLE_THREADS=4", 4},
		"New: the option, over it":       {withNew(three), "", "SPINDLE_THREADS=4", 3},
		"not the program's own flag": {func() {
			flag.String("threads", "", "of a forum")
			sched.Main(sevenTasks)
		}, "--threads=all --hpx:threads=6", "SPINDLE_THREADS=", 6},
	} {
		t.Run(name, func(t *testing.T) {
			child := testenv.NewChild(t, tc.body, strings.Fields(tc.args)...)
			child.Env = append(child.Env, tc.env, "SPINDLE_PRINT_COUNTERS=/threads{locality#0/worker-thread#*}/idle-rate")
			got := child.Outcome(t)
			require.Zero(t, got.Status, got.Stderr)
			require.Equal(t, tc.want, strings.Count(got.Stdout, "idle-rate"), got.Stdout)
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestMainListsTheCountersAndRuns(t *testing.T) {
	testenv.SkipEmulated(t)
	got := testenv.NewChild(t, mainOf(sevenTasks), "--list-counters").Outcome(t)
	require.Regexp(t, `(?s)/idle-rate.*/locks.*time/wait.*worked\n$`, got.Stdout)
}

func TestABadEnvironmentIsAnErrorUnderNew(t *testing.T) {
	for variable, value := range map[string]string{"SPINDLE_THREADS": "-1", "SPINDLE_PRINT_COUNTER": "/threads/nope"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, value)
			_, err := sched.New()
			require.ErrorContains(t, err, value)
		})
	}
}

func TestStartMakesTheDefaultRuntime(t *testing.T) {
	fs := flag.NewFlagSet("own", flag.ContinueOnError)
	flags := sched.RegisterFlags(fs)
	require.NoError(t, fs.Parse([]string{"--threads=3"}))
	require.Nil(t, sched.Default())
	stop, err := flags.Start()
	require.NoError(t, err)
	rt := sched.Default()
	require.Len(t, must(rt.Snapshot().Select("/threads{locality#0/worker-thread#*}/idle-rate")), 3)

	_, err = flags.Start()
	require.ErrorContains(t, err, "running already")
	require.Same(t, rt, sched.Default())

	require.NoError(t, stop())
	require.Nil(t, sched.Default())
	require.ErrorIs(t, rt.Run(context.Background(), sevenTasks), sched.ErrClosed)
}
