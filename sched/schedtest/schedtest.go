// Package schedtest gives tests a runtime, and benchmarks its counters.
//
//	func TestRender(t *testing.T) {
//		ctx, _ := schedtest.New(t)
//		...
//	}
//
//	func BenchmarkRender(b *testing.B) {
//		schedtest.Report(b)
//		for b.Loop() { ... }
//	}
package schedtest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/sched"
)

// How long tasks have to end after their test.
const (
	patience       = 10 * time.Second
	failedPatience = time.Second
)

// New starts a runtime that is closed when the test ends. It returns that with a context
// that chooses it, and is cancelled just before, as [testing.T.Context] is.
//
// The test fails if the options are bad, or if a task outside any Run fails. It also does if tasks
// have not ended ten seconds after it (one, if it has failed already), and then logs who waits for what.
// Any other test that fails logs the explanation of where the workers' time went.
func New(t testing.TB, opts ...sched.Option) (context.Context, *sched.Runtime) {
	t.Helper()
	failTest := sched.OnFailure(func(err error) { t.Errorf("schedtest: %v", err) })
	rt, err := sched.New(append([]sched.Option{failTest}, opts...)...)
	if err != nil {
		t.Fatalf("schedtest: %v", err)
	}
	t.Cleanup(func() {
		t.Helper()
		finish(t, rt)
	})
	return sched.WithRuntime(t.Context(), rt), rt
}

func finish(t testing.TB, rt *sched.Runtime) {
	t.Helper()
	limit := patience
	if t.Failed() {
		limit = failedPatience
	}
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	waits := make(chan string, 1)
	timer := time.AfterFunc(limit, func() {
		waits <- rt.Waits() // before the tasks are cancelled
		giveUp()
	})
	err := rt.CloseContext(ctx)
	if !timer.Stop() {
		t.Errorf("schedtest: tasks had not ended %v after the test:\n%s", limit, <-waits)
		return
	}
	if err != nil {
		t.Errorf("schedtest: %v", err)
	}
	if t.Failed() {
		var text strings.Builder
		_, _ = explain.Runs(explain.FromSnapshot(rt.Snapshot())).WriteTo(&text) // a Builder takes everything
		t.Logf("schedtest: where the workers' time went:\n%s", &text)
	}
}

// Report adds three figures to a benchmark's line, in units that benchstat compares:
//
//	idle-%           the share of the workers' time outside tasks; left out if there was no worker
//	lock-wait-ns/op  the time spent waiting for the locks of package lock
//	tasks/op         the tasks that finished
//
// They cover every runtime and lock of the process from this call to the end of the benchmark's
// function, even while its timer is stopped. So call Report after any set-up, just before the loop.
func Report(b *testing.B) {
	b.Helper()
	before := counters.Read()
	b.Cleanup(func() {
		during := counters.Read().Since(before)
		report := func(counter, unit string, divisor int) {
			if value, err := during.Value(counter); err != nil {
				b.Logf("schedtest: no %s: %v", unit, err)
			} else {
				b.ReportMetric(value/float64(max(divisor, 1)), unit)
			}
		}
		if overall, err := during.Value("/threads/time/overall"); err == nil && overall > 0 {
			report("/threads/idle-rate", "idle-%", 100)
		}
		report("/locks/time/wait", "lock-wait-ns/op", b.N)
		report("/threads/count/cumulative", "tasks/op", b.N)
	})
}
