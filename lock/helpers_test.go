package lock_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

// TestMain fixes the seed of the property tests; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	testenv.RunWithoutLeaks(m)
}

// watch returns a function that reads what a counter has gained since now.
func watch(t *testing.T) func(name string) int64 {
	before := counters.Read()
	return func(name string) int64 { return testenv.Value(t, counters.Read().Since(before), name) }
}

func awaitWaiters(t *testing.T, object string, n int64) {
	t.Helper()
	testenv.Await(t, "the waiters have come", func() bool {
		return testenv.Value(t, counters.Read(), object+"/count/waiters") == n
	})
}

// nextLine returns "file.go:LINE" for the line after the caller's.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line+1)
}

var errGaveUp = errors.New("gave up")

// impatient returns a context, and a function that ends it with errGaveUp.
func impatient() (ctx context.Context, giveUp func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	return ctx, func() { cancel(errGaveUp) }
}

func doneContext() context.Context {
	ctx, giveUp := impatient()
	giveUp()
	return ctx
}

// A place is where callers run: as tasks of rt or, if that is nil, as goroutines.
type place struct {
	t  *testing.T
	rt *sched.Runtime
}

// everywhere runs a test on goroutines, and then on every runtime.
func everywhere(t *testing.T, test func(t *testing.T, p place)) {
	t.Run("goroutines", func(t *testing.T) { test(t, place{t: t}) })
	onEveryRuntime(t, test)
}

// onEveryRuntime runs a test on 1, 2 and 8 workers, pinned and unpinned.
func onEveryRuntime(t *testing.T, test func(t *testing.T, p place)) {
	for _, workers := range []int{1, 2, 8} {
		for _, bind := range []sched.Binding{sched.BindScatter, sched.BindNone} {
			t.Run(fmt.Sprint(workers, "/", bind), func(t *testing.T) { test(t, onWorkers(t, workers, bind)) })
		}
	}
}

func onWorkers(t *testing.T, workers int, bind sched.Binding) place {
	rt, err := sched.New(sched.Workers(workers), sched.Bind(bind))
	require.NoError(t, err)
	t.Cleanup(func() {
		if !t.Failed() { // its tasks may never end
			assert.NoError(t, rt.Close())
		}
	})
	return place{t, rt}
}

// parallel runs n callers and waits for them. It nests.
func (p place) parallel(n int, body func(i int)) {
	if p.rt == nil {
		var all sync.WaitGroup
		for i := range n {
			all.Go(func() { body(i) })
		}
		all.Wait()
		return
	}
	assert.NoError(p.t, p.rt.Run(context.Background(), func(root *sched.Task) error {
		for i := range n {
			root.Apply(func(*sched.Task) { body(i) })
		}
		return nil
	}))
}

// begin starts n callers, and returns a function that waits for them.
func (p place) begin(n int, body func(i int)) (end func()) {
	var done sync.WaitGroup
	done.Go(func() { p.parallel(n, body) })
	return done.Wait
}

// queue is begin for callers that must wait under /locks or /waits. It returns
// once they all do.
func (p place) queue(object string, n int, body func(i int)) (end func()) {
	before := testenv.Value(p.t, counters.Read(), object+"/count/waiters")
	end = p.begin(n, body)
	awaitWaiters(p.t, object, before+int64(n))
	return end
}

// A journal lists what happened, in order.
type journal struct {
	mu      sync.Mutex
	entries []string
}

func (j *journal) add(entry string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}
