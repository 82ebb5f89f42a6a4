package schedtest_test

import (
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
	"github.com/spindle/spindle/sched/schedtest"
)

func TestMain(m *testing.M) { testenv.RunWithoutLeaks(m) }

// A fakeTest can fail without failing the real one.
type fakeTest struct {
	testing.TB
	log      strings.Builder
	failed   atomic.Bool
	cleanups []func()
}

func (f *fakeTest) Cleanup(cleanup func())            { f.cleanups = append(f.cleanups, cleanup) }
func (f *fakeTest) Failed() bool                      { return f.failed.Load() }
func (f *fakeTest) Logf(format string, args ...any)   { fmt.Fprintf(&f.log, format+"\n", args...) }
func (f *fakeTest) Errorf(format string, args ...any) { f.Logf(format, args...); f.failed.Store(true) }
func (f *fakeTest) Fatalf(format string, args ...any) { f.Errorf(format, args...); runtime.Goexit() }

func runFake(t *testing.T, test func(*fakeTest)) *fakeTest {
	t.Helper()
	f, ended := &fakeTest{TB: t}, make(chan struct{})
	go func() {
		defer close(ended)
		test(f)
	}()
	<-ended
	for _, cleanup := range slices.Backward(f.cleanups) {
		cleanup()
	}
	return f
}

func TestPassingTestIsSilentAndClosed(t *testing.T) {
	var rt *sched.Runtime
	workers := 0
	f := runFake(t, func(f *fakeTest) {
		ctx, opened := schedtest.New(f, sched.Workers(3))
		rt, workers = opened, par.Workers(ctx)
	})
	require.Equal(t, 3, workers)
	require.Empty(t, f.log.String())
	require.ErrorIs(t, rt.Apply(func(*sched.Task) {}), sched.ErrClosed)
}

func TestFailingTestIsExplained(t *testing.T) {
	f := runFake(t, func(f *fakeTest) {
		schedtest.New(f)
		f.Fatalf("wrong")
	})
	require.Regexp(t, `(?s)where the workers' time went:\n.*worker`, f.log.String())
}

func TestStuckTasksAreReported(t *testing.T) {
	var rt *sched.Runtime
	never := lock.NewEvent("never set")
	f := runFake(t, func(f *fakeTest) {
		_, rt = schedtest.New(f)
		require.NoError(t, rt.Apply(func(*sched.Task) { _ = never.Wait(t.Context()) }))
		testenv.Await(t, "the task waits", func() bool {
			waiters, _ := rt.Snapshot().Value("/waits/count/waiters@never set")
			return waiters == 1
		})
		f.Fatalf("wrong")
	})
	never.Set()
	require.NoError(t, rt.Close())
	require.Regexp(t, `(?s)had not ended.*never set`, f.log.String())
}

func TestFailuresFailTheTest(t *testing.T) {
	f := runFake(t, func(f *fakeTest) { schedtest.New(f, sched.Workers(-1)) })
	require.True(t, f.Failed())
	require.Contains(t, f.log.String(), "Workers")

	f = runFake(t, func(f *fakeTest) {
		_, rt := schedtest.New(f)
		require.NoError(t, rt.Apply(func(*sched.Task) { panic(errors.New("snapped")) }))
	})
	require.True(t, f.Failed())
	require.Contains(t, f.log.String(), "snapped")
}

// BenchmarkContention runs two tasks for each operation, of which one waits for a lock.
func BenchmarkContention(b *testing.B) {
	ctx, _ := schedtest.New(b, sched.Workers(2))
	mu := lock.NewMutex("contended")
	operation := func() {
		require.NoError(b, sched.Run(ctx, func(t *sched.Task) error {
			mu.Lock()
			defer mu.Unlock()
			sched.Apply(t, func(_ *sched.Task, mu *lock.Mutex) { mu.Lock(); defer mu.Unlock() }, mu)
			testenv.Await(b, "the other task waits", func() bool {
				waiters, _ := counters.Read().Value("/locks/count/waiters@contended")
				return waiters == 1
			})
			return nil
		}))
	}
	operation() // set-up is left out
	schedtest.Report(b)
	for b.Loop() {
		operation()
	}
}

func TestReport(t *testing.T) {
	length := flag.Lookup("test.benchtime").Value
	defer func(before string) { require.NoError(t, length.Set(before)) }(length.String())
	require.NoError(t, length.Set("10x"))

	result := testing.Benchmark(BenchmarkContention)
	require.InDelta(t, 2, result.Extra["tasks/op"], 0.15) // a task may be counted just after its Run
	require.Positive(t, result.Extra["lock-wait-ns/op"])
	require.Positive(t, result.Extra["idle-%"])
	require.LessOrEqual(t, result.Extra["idle-%"], 100.0)

	result = testing.Benchmark(func(b *testing.B) { schedtest.Report(b) })
	require.Equal(t, map[string]float64{"tasks/op": 0, "lock-wait-ns/op": 0}, result.Extra)
}
