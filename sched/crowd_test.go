package sched_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

func crowdChain(t *sched.Task, left int) {
	if left > 1 {
		sched.Apply(t, crowdChain, left-1)
	}
}

func crowdFutures(t *sched.Task, depth int) (nodes int, err error) {
	if depth == 0 {
		return 1, nil
	}
	half := func(t *sched.Task) (int, error) { return crowdFutures(t, depth-1) }
	a, b := sched.Async(t, half), sched.Async(t, half)
	right, err := b.Get(t.Context())
	if err != nil {
		return 0, err
	}
	left, err := a.Get(t.Context())
	return 1 + left + right, err
}

// inCrowds runs a test on far more workers than it can use.
func inCrowds(t *testing.T, test func(t *testing.T, rt *sched.Runtime, workers int)) {
	for _, workers := range []int{64, 256} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			pinnedOrNot(t, workers, func(t *testing.T, rt *sched.Runtime) { test(t, rt, workers) })
		})
	}
}

func requireAtMost(t *testing.T, bound int, s *counters.Snapshot, counter, shape string) {
	t.Helper()
	require.LessOrEqual(t, total(t, s, counter), int64(bound), "%s of %s", counter, shape)
}

func TestStealsAndWakeUpsStayBoundedInACrowd(t *testing.T) {
	depth := 16
	if testenv.Slow() {
		depth = 11
	}
	tasks := 2<<depth - 1
	// A thief that takes the oldest task of a tree need not come back soon.
	few, ofChain := tasks/16, tasks/8
	if testenv.Slow() { // a task stays queued for long enough to be stolen, or to wake a worker
		few, ofChain = tasks/2, 2*tasks
	}
	shapes := []struct {
		name            string
		steals, wakeUps int
		root            func(*sched.Task)
	}{
		{"tree", few, few, func(task *sched.Task) { tree(task, depth) }},
		{"chain", ofChain, ofChain, func(task *sched.Task) { crowdChain(task, tasks) }},
		// Each task may be stolen in a batch, and then once more from the thief.
		{"flat", 2 * tasks, 2 * ofChain, func(task *sched.Task) {
			for range tasks - 1 {
				task.Apply(nothing)
			}
		}},
		{"futures", few, few, func(task *sched.Task) {
			nodes, err := crowdFutures(task, depth)
			assert.NoError(t, err)
			assert.Equal(t, tasks, nodes)
		}},
	}
	inCrowds(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		// With a CPU for each, every worker may steal a few times on each level.
		spreading := 2 * workers * depth
		for _, shape := range shapes {
			before := rt.Snapshot()
			run(t, rt, shape.root)
			s := rt.Snapshot().Since(before)
			require.EqualValues(t, tasks, total(t, s, "count/cumulative"), shape.name)
			requireAtMost(t, shape.steals+spreading, s, "count/stolen-to-pending", shape.name)
			requireAtMost(t, shape.wakeUps+spreading, s, "count/wake-ups", shape.name)
		}
	})
}

// Busy workers hide a runtime that wakes everyone, for they seldom sleep. This does not.
func TestALoneTaskDoesNotWakeACrowd(t *testing.T) {
	const tasks = 30
	inCrowds(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var before *counters.Snapshot
		testenv.Await(t, "the workers sleep", func() bool {
			earlier := rt.Snapshot()
			before = rt.Snapshot()
			s := before.Since(earlier)
			return total(t, s, "time/parked") == total(t, s, "time/overall")
		})
		for range tasks {
			run(t, rt, nothing)
			time.Sleep(200 * time.Microsecond) // for the worker to sleep again
		}
		s := rt.Snapshot().Since(before)
		require.Positive(t, total(t, s, "count/wake-ups"))
		requireAtMost(t, 3*tasks, s, "count/wake-ups", "lone tasks")
		requireAtMost(t, 0, s, "count/stolen-to-pending", "lone tasks")
	})
}
