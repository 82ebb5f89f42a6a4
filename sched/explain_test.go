package sched_test

import (
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

const explanation = "Where the time went: 2 workers"

func TestExplainFollowsTheCountersEvenAfterAFailure(t *testing.T) {
	testenv.SkipEmulated(t)
	got := testenv.NewChild(t, mainOf(func(*sched.Task) error { return errors.New("failed") }),
		"--threads=2", "--hpx:explain", "--print-counters", "--print-counter-destination=cerr").Outcome(t)
	require.Equal(t, 1, got.Status)
	require.Regexp(t, `(?s)/idle-rate.*`+explanation, got.Stderr)
	require.Empty(t, got.Stdout)
}

func TestExplainLeavesCSVAlone(t *testing.T) {
	testenv.SkipEmulated(t)
	for _, destination := range []string{"cout", "cerr"} {
		t.Run(destination, func(t *testing.T) {
			child := testenv.NewChild(t, mainOf(func(*sched.Task) error { return nil }),
				"--threads=2", "--bind=none", "--print-counter="+tasksTotal, "--print-counter-format=csv", "--print-counter-destination="+destination)
			child.Env = append(child.Env, "SPINDLE_EXPLAIN=1")
			got := child.Outcome(t)
			if destination == "cerr" {
				got.Stdout, got.Stderr = got.Stderr, got.Stdout
			}
			require.Equal(t, []string{"1"}, table(t, got.Stdout)[tasksTotal])
			require.True(t, strings.HasPrefix(got.Stderr, explanation), got.Stderr)
		})
	}
}

func explainTasks(t *testing.T, workers, tasks int, body func(*sched.Task)) (run explain.Run, cost map[explain.Kind]float64) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs the CPU times of Linux")
	}
	rt, err := sched.New(sched.Workers(workers))
	require.NoError(t, err)
	require.NoError(t, rt.Run(t.Context(), func(root *sched.Task) error {
		for range tasks {
			root.Apply(body)
		}
		return nil
	}))
	require.NoError(t, rt.Close())
	report := explain.Runs(explain.FromSnapshot(rt.Snapshot()))
	t.Log("\n", report)
	cost = map[explain.Kind]float64{}
	for _, part := range report.Runs[0].Split {
		cost[part.Kind] = part.Share
	}
	return report.Runs[0], cost
}

func TestFourWorkersOnOneProcessorAreOversubscribed(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	run, _ := explainTasks(t, 4, 400, func(*sched.Task) { testenv.Burn(time.Millisecond) })
	require.Less(t, run.Busy, 1.5)
	require.True(t, slices.ContainsFunc(run.Causes, func(c explain.Cause) bool { return c.Kind == explain.Oversubscribed }))
}

// Other processes may cost more than the collector, so it is compared with the
// causes that it could be mistaken for.
func TestHeavyAllocationPointsAtTheCollector(t *testing.T) {
	testenv.SkipEmulated(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	type node struct{ next *node }
	var live *node
	for range 200_000 {
		live = &node{live}
	}
	work := func(cells int) func(*sched.Task) {
		return func(*sched.Task) {
			testenv.Burn(100 * time.Microsecond)
			runtime.KeepAlive(make([]*node, cells))
		}
	}
	_, without := explainTasks(t, 2, 200, work(0))
	require.Zero(t, without[explain.Collector])
	debug.SetGCPercent(100)
	_, with := explainTasks(t, 2, 200, work(100_000))
	require.Greater(t, with[explain.Collector], with[explain.LockWait]+with[explain.SmallTasks]+with[explain.Scheduling])
	runtime.KeepAlive(live)
}

func TestTheIdleTailGrowsWithoutWorkAndFallsInTasks(t *testing.T) {
	rt, err := sched.New(sched.Workers(1))
	require.NoError(t, err)
	defer rt.Close()
	tail := func() time.Duration { return time.Duration(testenv.Value(t, rt.Snapshot(), "/threads/time/idle-tail")) }
	testenv.Await(t, "the tail grows", func() bool { return tail() > 20*time.Millisecond })
	require.NoError(t, rt.Run(t.Context(), func(*sched.Task) error {
		testenv.Await(t, "the task has cancelled it", func() bool { return tail() == 0 })
		return nil
	}))
}

func TestABlockedWorkerIsSeenThoughNoTaskIsQueued(t *testing.T) {
	rt, err := sched.New(sched.Workers(1))
	require.NoError(t, err)
	defer rt.Close()
	if !goruntime.CanSample() {
		t.Skip("here a look stops the world, so none is taken without queued work")
	}
	seen := func() int64 { return testenv.Value(t, rt.Snapshot(), "/threads/count/seen-blocked") }
	require.Zero(t, seen())
	release := make(chan struct{})
	defer close(release)
	require.NoError(t, rt.Apply(func(*sched.Task) { <-release }))
	testenv.Await(t, "the watch has seen it", func() bool { return seen() >= 3 })
	require.Zero(t, testenv.Value(t, rt.Snapshot(), "/threads/count/spares"))
}
