package sched_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

func TestMain(m *testing.M) { testenv.RunWithoutLeaks(m) }

// open returns a runtime that is closed when the test ends. Unless an option says
// otherwise it is pinned, even where BindAuto would hold back.
func open(t testing.TB, workers int, opts ...sched.Option) *sched.Runtime {
	t.Helper()
	opts = append([]sched.Option{sched.Bind(sched.BindScatter)}, opts...)
	rt, err := sched.New(append(opts, sched.Workers(workers))...)
	require.NoError(t, err)
	t.Cleanup(func() {
		patience := testenv.Patience
		if t.Failed() { // its tasks may never end
			patience = time.Second
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		assert.NoError(t, rt.CloseContext(ctx))
	})
	return rt
}

// everywhere runs a test on 1, 2 and 8 workers, pinned and unpinned.
func everywhere(t *testing.T, test func(t *testing.T, rt *sched.Runtime, workers int)) {
	t.Helper()
	for _, workers := range []int{1, 2, 8} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			pinnedOrNot(t, workers, func(t *testing.T, rt *sched.Runtime) { test(t, rt, workers) })
		})
	}
}

func pinnedOrNot(t *testing.T, workers int, test func(t *testing.T, rt *sched.Runtime)) {
	t.Helper()
	for _, bind := range []sched.Binding{sched.BindScatter, sched.BindNone} {
		t.Run(string(bind), func(t *testing.T) { test(t, open(t, workers, sched.Bind(bind))) })
	}
}

// run runs a root that must succeed.
func run(t testing.TB, rt *sched.Runtime, root func(*sched.Task)) {
	t.Helper()
	require.NoError(t, rt.Run(context.Background(), func(task *sched.Task) error {
		root(task)
		return nil
	}))
}

// begin runs a root in the background, and returns a function that waits for it.
func begin(t *testing.T, rt *sched.Runtime, root func(*sched.Task)) (end func()) {
	var done sync.WaitGroup
	done.Go(func() {
		assert.NoError(t, rt.Run(context.Background(), func(task *sched.Task) error {
			root(task)
			return nil
		}))
	})
	return done.Wait
}

// total reads a counter under /threads.
func total(t testing.TB, s *counters.Snapshot, counter string) int64 {
	t.Helper()
	return testenv.Value(t, s, "/threads{locality#0/total/total}/"+counter)
}

func ofWorker(worker int, counter string) string {
	return fmt.Sprintf("/threads{locality#0/pool#default/worker-thread#%d}/%s", worker, counter)
}

func awaitValue(t *testing.T, rt *sched.Runtime, name string, want int64) {
	t.Helper()
	testenv.Await(t, fmt.Sprintf("%s is %d", name, want), func() bool {
		value, err := rt.Snapshot().Value(name)
		return err == nil && int64(value) == want
	})
}

func awaitSuspended(t *testing.T, rt *sched.Runtime, tasks int64) {
	t.Helper()
	awaitValue(t, rt, "/threads/count/instantaneous/suspended", tasks)
}

// holdUntil keeps the worker without blocking it, so that no spare stands in.
func holdUntil(condition func() bool) {
	for !condition() {
		runtime.Gosched()
	}
}

// meeting returns a function that holds each of n workers until all have called it.
func meeting(n int) (attend func()) {
	var arrived atomic.Int64
	return func() {
		arrived.Add(1)
		holdUntil(func() bool { return arrived.Load() == int64(n) })
	}
}

// occupy holds n workers inside a task each, until release is called.
func occupy(t *testing.T, rt *sched.Runtime, n int) (release func()) {
	t.Helper()
	var released atomic.Bool
	for range n {
		inside := make(chan struct{})
		require.NoError(t, rt.Apply(func(*sched.Task) {
			close(inside)
			holdUntil(released.Load)
		}))
		<-inside
	}
	return func() { released.Store(true) }
}

func tree(t *sched.Task, depth int) {
	if depth > 0 {
		sched.Apply(t, tree, depth-1)
		sched.Apply(t, tree, depth-1)
	}
}

func nothing(*sched.Task) {}

var epoch = time.Now()

func needParallelism(t *testing.T) {
	t.Helper()
	if min(runtime.GOMAXPROCS(0), runtime.NumCPU()) < 2 {
		t.Skip("needs two CPUs")
	}
}

// many is a million, or fewer in a build whose tasks cost microseconds.
var many = testenv.Tasks(1_000_000)

// overManyIntervals is a million, or as many tasks as take a slow build about as long.
func overManyIntervals() int {
	if testenv.Slow() {
		return many / 4
	}
	return many
}

// threadsFor bounds the threads that pinned workers may add. A task that waits for a preempted
// holder of one of Go's own locks is blocked, and each worker leaves up to eight such a thread.
func threadsFor(workers int) int { return 9*workers + runtime.GOMAXPROCS(0) + 16 }
