package sched_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func TestANestedScopeFailsAlone(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		run(t, rt, func(outer *sched.Task) {
			assert.Same(t, errFirst, sched.Run(outer.Context(), func(task *sched.Task) error {
				task.Apply(func(task *sched.Task) { task.Fail(errFirst) })
				return new(lock.Event).Wait(task.Context())
			}))
			assert.NoError(t, outer.Context().Err())
		})
		require.EqualValues(t, 3, total(t, rt.Snapshot(), "count/cumulative"))
	})
}

func TestRunChoosesItsRuntime(t *testing.T) {
	first, second := open(t, 1), open(t, 1)
	empty := func(*sched.Task) error { return nil }
	run(t, first, func(task *sched.Task) {
		assert.NoError(t, sched.Run(context.Background(), empty), "the caller's")
		assert.NoError(t, sched.Blocking(task.Context(), func() error { return sched.Run(task.Context(), empty) }), "the context's")
		assert.NoError(t, sched.Run(sched.WithRuntime(task.Context(), second), empty))
	})
	require.EqualValues(t, 3, total(t, first.Snapshot(), "count/cumulative"))
	require.EqualValues(t, 1, total(t, second.Snapshot(), "count/cumulative"))
}

func TestTheSharedRuntimeFollowsGOMAXPROCSAndLeaves(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	before := counters.Read()
	for _, procs := range []int{1, 4, 2} {
		runtime.GOMAXPROCS(procs)
		require.NoError(t, sched.Run(t.Context(), func(task *sched.Task) error {
			attend := meeting(procs)
			applyMany(task, procs, func(task *sched.Task) { attend(); assert.Less(t, task.Worker(), procs) })
			return nil
		}))
	}
	// It leaves "default" to a runtime that the program makes.
	own := open(t, 1)
	require.Zero(t, testenv.Value(t, own.Snapshot(), ofWorker(0, "count/cumulative")))
	require.NoError(t, own.Close())
	testenv.AwaitNoLeaks(t)
	require.EqualValues(t, 3+7, total(t, counters.Read().Since(before), "count/cumulative"))
}

func TestCallsRaceWithTheSharedRuntimesEnd(t *testing.T) {
	defer testenv.AwaitNoLeaks(t)
	var callers sync.WaitGroup
	for caller := range 2 {
		callers.Go(func() {
			for i := range 15 {
				time.Sleep(time.Duration(15+i+caller) * time.Millisecond)
				assert.NoError(t, sched.Run(t.Context(), func(task *sched.Task) error {
					assert.Equal(t, 55, fib(task, 10))
					return nil
				}))
			}
		})
	}
	callers.Wait()
}

func TestRunInASynctestBubble(t *testing.T) {
	defer testenv.AwaitNoLeaks(t)
	require.NoError(t, sched.Run(t.Context(), func(*sched.Task) error { return nil })) // the shared runtime is up
	synctest.Test(t, func(t *testing.T) {
		start, channel := time.Now(), make(chan int)
		require.NoError(t, sched.Run(t.Context(), func(task *sched.Task) error {
			applyMany(task, 8, func(*sched.Task) { channel <- 1 })
			applyMany(task, 8, func(*sched.Task) { <-channel })
			tree(task, 12)
			var mu sync.Mutex // waiting for it stops the bubble's clock
			applyMany(task, 8, func(*sched.Task) {
				mu.Lock()
				defer mu.Unlock()
				sched.Yield()
			})
			applyMany(task, 8, func(*sched.Task) { time.Sleep(time.Hour) })
			return sched.Sleep(task.Context(), time.Hour)
		}))
		require.Equal(t, time.Hour, time.Since(start))
	})
}

func TestARuntimeFromOutsideABubbleRefusesCallsFromIt(t *testing.T) {
	rt := open(t, 1)
	synctest.Test(t, func(t *testing.T) {
		require.ErrorContains(t, rt.Run(t.Context(), sevenTasks), "synctest bubble")
	})
}

func TestNamedTasksAreCountedApart(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var parsing lock.Mutex
		var parsed time.Duration
		require.NoError(t, rt.Run(sched.WithName(t.Context(), "outer"), func(task *sched.Task) error {
			sched.Apply(task.Named("tiny"), tree, 12)
			applyMany(task.Named("parse"), 10, func(task *sched.Task) {
				took := testenv.Burn(time.Millisecond)
				parsing.Lock()
				parsed += took
				parsing.Unlock()
				assert.NoError(t, sched.Run(task.Context(), func(*sched.Task) error { return nil })) // named after its caller
			})
			task.Named("").Apply(nothing)
			return nil
		}))
		s := rt.Snapshot()
		for name, want := range map[string]int64{"@outer": 1, "@tiny": 8191, "@parse": 20, "": 1 + 8191 + 20 + 1} {
			require.Equal(t, want, total(t, s, "count/cumulative"+name), name)
		}
		if total(t, s, "count/spares") == 0 {
			// A sample that meets the nested Run's brief wait stands for a longer one.
			blocked, _ := s.Value("/threads/time/overhead/blocked") // 0 in a build that does not sample
			requireBetween(t, parsed-time.Duration(blocked), total(t, s, "time/cumulative@parse"),
				time.Duration(total(t, s, "time/cumulative")-total(t, s, "time/cumulative@tiny")))
			require.Greater(t, total(t, s, "time/p90@parse"), int64(990*time.Microsecond))
			require.Less(t, total(t, s, "time/p50@tiny"), int64(500*time.Microsecond))
		}
	})
}

// This fills the process's table of names, so it runs in a process of its own.
func TestEndlessTaskNamesFoldIntoOneRow(t *testing.T) {
	got := testenv.NewChild(t, mainOf(func(task *sched.Task) error {
		for i := range 1000 {
			task.Named(fmt.Sprint("job ", i)).Apply(nothing)
		}
		return nil
	}), "--threads=1", "--print-counter=/threads{locality#0/total/total}/count/cumulative@*").Outcome(t)
	require.Equal(t, 257, strings.Count(got.Stdout, "\n"), got.Stderr)
	require.Regexp(t, `@\(other\),.*,744\n`, got.Stdout)
}

func TestLocalValuesAreNeverShared(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		add := func(a, b int) int { return a + b }
		var sums sched.Local[int]
		require.Zero(t, sums.Combine(add))
		run(t, rt, func(task *sched.Task) {
			applyMany(task, 1000, func(*sched.Task) { sums.With(func(sum *int) { *sum++ }) })
		})
		require.LessOrEqual(t, len(slices.Collect(sums.All())), workers+int(total(t, rt.Snapshot(), "count/spares")))

		acrossAWait := func() {
			sums.With(func(sum *int) {
				seen := *sum
				sched.Yield()
				*sum = seen + 1
			})
		}
		var goroutines sync.WaitGroup
		run(t, rt, func(task *sched.Task) {
			for range 100 {
				task.Apply(func(*sched.Task) { acrossAWait() })
				goroutines.Go(acrossAWait)
			}
		})
		goroutines.Wait()
		require.Equal(t, 1200, sums.Combine(add))
	})
}
