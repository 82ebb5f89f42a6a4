package sched_test

import (
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

// requireRowsAddUp checks one snapshot, worker by worker and in total.
func requireRowsAddUp(t *testing.T, s *counters.Snapshot, workers int) {
	t.Helper()
	sums := map[string]int64{}
	for w := range workers {
		row := func(name string) int64 {
			if name == "overhead/blocked" && !goruntime.CanSample() {
				return 0
			}
			value := testenv.Value(t, s, ofWorker(w, "time/"+name))
			require.GreaterOrEqual(t, value, int64(0), name)
			sums[name] += value
			return value
		}
		overhead, idle := row("cumulative-overhead"), row("overhead/locks")+row("overhead/no-work")
		require.Equal(t, row("overall"), row("cumulative")+overhead)
		require.Equal(t, overhead, row("overhead/scheduling")+row("overhead/blocked")+idle)
		require.Equal(t, idle, row("spinning")+row("parked"))
	}
	for name, sum := range sums {
		require.Equal(t, sum, total(t, s, "time/"+name), name)
	}
	require.Equal(t, sums["overhead/locks"], testenv.Value(t, s, "/locks/time/idle-caused"))
	require.InDelta(t, 5000, total(t, s, "idle-rate"), 5000)
}

func TestEveryReadingAddsUpAndNothingFalls(t *testing.T) {
	cumulative := []string{
		"/threads/time/overall", "/threads/time/cumulative*", "/threads/time/overhead/*", "/threads/time/spinning",
		"/threads/time/parked", "/threads/time/max", "/threads/count/cumulative*", "/threads/count/stolen*",
		"/locks/time/wait@mixed", "/locks/time/hold@mixed", "/locks/time/idle-caused@mixed", "/locks/count/acquired@mixed",
	}
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		mu := lock.NewMutex("mixed")
		var done atomic.Bool
		end := begin(t, rt, func(*sched.Task) {
			for i := 0; !done.Load(); i++ {
				run(t, rt, func(task *sched.Task) {
					tree(task, 9)
					for range 4 {
						task.Apply(func(*sched.Task) {
							mu.Lock()
							testenv.Burn(time.Duration(i%3) * 40 * time.Microsecond)
							mu.Unlock()
						})
					}
				})
			}
		})
		defer end()
		defer done.Store(true)
		shown := map[string]float64{}
		previous := rt.Snapshot()
		for range 25 {
			time.Sleep(200 * time.Microsecond)
			s := rt.Snapshot()
			requireRowsAddUp(t, s, workers)
			requireRowsAddUp(t, s.Since(previous), workers)
			samples, err := s.Select(cumulative...)
			require.NoError(t, err)
			for _, sample := range samples {
				require.GreaterOrEqual(t, sample.Value, shown[sample.Name], sample.Name)
				shown[sample.Name] = sample.Value
			}
			previous = s
		}
	})
}

func TestIntervalsAddUpToTheTaskCount(t *testing.T) {
	many := overManyIntervals()
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var done atomic.Bool
		previous := rt.Snapshot()
		go func() {
			defer done.Store(true)
			begin(t, rt, func(task *sched.Task) {
				for range many - 1 {
					task.Apply(nothing)
				}
			})()
		}()
		tasks := int64(0)
		for last := false; !last; time.Sleep(time.Millisecond) {
			last = done.Load()
			s := rt.Snapshot()
			interval := s.Since(previous)
			require.GreaterOrEqual(t, total(t, interval, "count/cumulative"), int64(0))
			require.InDelta(t, 5000, total(t, interval, "idle-rate"), 5000)
			tasks += total(t, interval, "count/cumulative")
			previous = s
		}
		require.EqualValues(t, many, tasks)
		require.Zero(t, testenv.Value(t, previous, "/threadqueue/length"))
		require.Equal(t, total(t, previous, "count/stolen-to-pending"), total(t, previous, "count/stolen-from-pending"))
	})
}

func TestReadingsShowWhatIsGoingOn(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		const pause = 20 * time.Millisecond
		release := occupy(t, rt, workers-1)
		var gate atomic.Bool
		queued := make(chan struct{})
		end := begin(t, rt, func(task *sched.Task) {
			for range 9000 {
				task.Apply(nothing)
			}
			close(queued)
			holdUntil(gate.Load)
		})
		<-queued
		for range 1000 {
			require.NoError(t, rt.Apply(nothing))
		}
		before := rt.Snapshot()
		time.Sleep(pause)
		busy := rt.Snapshot().Since(before)
		require.EqualValues(t, 10_000, testenv.Value(t, busy, "/threadqueue/length"))
		require.EqualValues(t, workers, total(t, busy, "count/instantaneous/active"))
		require.Greater(t, total(t, busy, "time/cumulative"), int64(workers)*int64(pause)*99/100)
		require.Zero(t, total(t, busy, "idle-rate"))
		require.Zero(t, total(t, rt.Snapshot(), "count/cumulative"), "reading is no task")

		release()
		gate.Store(true)
		end()
		awaitValue(t, rt, "/threads/count/cumulative", int64(10_000+workers))
		var idle *counters.Snapshot
		testenv.Await(t, "each worker has found that there is no work", func() bool {
			before = rt.Snapshot()
			time.Sleep(pause)
			idle = rt.Snapshot().Since(before)
			return total(t, idle, "time/overhead/scheduling") == 0
		})
		require.EqualValues(t, 10_000, total(t, idle, "idle-rate"))
		require.Greater(t, total(t, idle, "time/overall"), int64(workers)*int64(pause)*99/100)
	})
}

// requireBetween checks a counter against two times that the test took: one
// inside what the counter measures, and one around it. A busy machine moves them
// apart, and cannot fail the test.
func requireBetween(t *testing.T, inner time.Duration, counted int64, outer time.Duration) {
	t.Helper()
	const clockError = 0.002
	require.GreaterOrEqual(t, float64(counted), float64(inner)*(1-clockError))
	require.LessOrEqual(t, float64(counted), float64(outer)*(1+clockError))
}

func TestSuspensionsArePhasesAndNoTaskTime(t *testing.T) {
	rt := open(t, 2)
	var gates [3]lock.Event
	var waited atomic.Int64
	end := begin(t, rt, func(task *sched.Task) {
		for range 100 {
			task.Apply(func(task *sched.Task) {
				for i := range gates {
					waited.Add(1)
					assert.NoError(t, gates[i].Wait(task.Context()))
				}
			})
		}
	})
	for i := range gates {
		testenv.Await(t, "all have come", func() bool { return waited.Load() == int64(100*(i+1)) })
		awaitSuspended(t, rt, 100)
		awaitValue(t, rt, "/threads/count/instantaneous/active", 0)
		before := rt.Snapshot()
		time.Sleep(5 * time.Millisecond)
		require.Zero(t, total(t, rt.Snapshot().Since(before), "time/cumulative"))
		gates[i].Set()
	}
	end()
	s := rt.Snapshot()
	require.EqualValues(t, 101, total(t, s, "count/cumulative"))
	require.EqualValues(t, 401, total(t, s, "count/cumulative-phases"))
	require.EqualValues(t, 300, testenv.Value(t, s, "/waits/count/waited"))
}

func TestASerialChainBlamesNoLock(t *testing.T) {
	rt := open(t, 4)
	mu := lock.NewMutex("never contended")
	var done lock.Event
	var link func(*sched.Task, int)
	link = func(task *sched.Task, left int) {
		mu.Lock()
		testenv.Burn(100 * time.Microsecond)
		mu.Unlock()
		if left == 0 {
			done.Set()
		} else {
			sched.Apply(task, link, left-1)
		}
	}
	run(t, rt, func(task *sched.Task) {
		sched.Apply(task, link, 300)
		assert.NoError(t, done.Wait(task.Context()))
	})
	s := rt.Snapshot()
	require.Zero(t, total(t, s, "time/overhead/locks"))
	require.Zero(t, testenv.Value(t, s, "/locks/time/wait"))
	require.Greater(t, total(t, s, "time/overhead/no-work"), int64(2*30*time.Millisecond))
}

func TestEachWaiterIsChargedAtMostOneIdleWorker(t *testing.T) {
	for name, tc := range map[string]struct{ workers, waiters, charged int64 }{
		"one waiter":         {4, 1, 1},
		"some waiters":       {4, 3, 3},
		"more than workers":  {2, 10, 2},
		"on the only worker": {1, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			rt := open(t, int(tc.workers))
			mu := lock.NewMutex("held outside")
			mu.Lock()
			for range tc.waiters {
				require.NoError(t, rt.Apply(func(*sched.Task) { mu.Lock(); defer mu.Unlock() }))
			}
			awaitSuspended(t, rt, tc.waiters)
			var s *counters.Snapshot
			testenv.Await(t, "the workers sleep", func() bool {
				before := rt.Snapshot()
				time.Sleep(10 * time.Millisecond)
				s = rt.Snapshot().Since(before)
				return total(t, s, "time/parked") == total(t, s, "time/overall")
			})
			wall := total(t, s, "time/overall") / tc.workers
			require.Equal(t, tc.charged*wall, total(t, s, "time/overhead/locks"))
			require.Equal(t, tc.charged*wall, testenv.Value(t, s, "/locks/time/idle-caused@held outside"))
			require.Equal(t, tc.waiters*wall, testenv.Value(t, s, "/locks/time/wait@held outside"), "waits in progress")
			require.Equal(t, wall, testenv.Value(t, s, "/locks/time/hold@held outside"), "a hold in progress")
			mu.Unlock()
		})
	}
}

func TestLockWaitIsBookedWhereItBegan(t *testing.T) {
	rt := open(t, 2)
	mu := lock.NewMutex("timed")
	mu.Lock()
	var worker int
	var outer time.Duration
	end := begin(t, rt, func(task *sched.Task) {
		worker = task.Worker()
		start := time.Now()
		mu.Lock()
		outer = time.Since(start)
		mu.Unlock()
	})
	awaitValue(t, rt, "/locks/count/waiters@timed", 1)
	inner := testenv.Burn(30 * time.Millisecond)
	mu.Unlock()
	end()
	s := rt.Snapshot()
	requireBetween(t, inner, testenv.Value(t, s, "/locks/time/wait@timed"), outer)
	onWorker := strings.Replace(ofWorker(worker, "time/wait@timed"), "/threads", "/locks", 1)
	require.Equal(t, testenv.Value(t, s, "/locks/time/wait@timed"), testenv.Value(t, s, onWorker))
	require.EqualValues(t, 1, testenv.Value(t, s, "/locks/count/contended@timed"))
}

func TestTheReportNamesAMutexThatAFinishedTaskHolds(t *testing.T) {
	rt := open(t, 2)
	mu := lock.NewMutex("forgotten")
	run(t, rt, func(*sched.Task) { mu.Lock() })
	for range 3 {
		require.NoError(t, rt.Apply(func(*sched.Task) { mu.Lock(); defer mu.Unlock() }))
	}
	awaitSuspended(t, rt, 3)
	var report strings.Builder
	_, err := rt.Snapshot().WriteTo(&report)
	require.NoError(t, err)
	require.Regexp(t, `(?m)count/waiters@forgotten,.*,3$`, report.String())
	mu.Unlock()
}

func TestALaterRuntimeHasItsOwnHottestInstance(t *testing.T) {
	for _, hold := range []time.Duration{20 * time.Millisecond, time.Millisecond} {
		rt, mu := open(t, 1), lock.NewMutex("made anew")
		mu.Lock()
		end := begin(t, rt, func(*sched.Task) { mu.Lock(); defer mu.Unlock() })
		awaitSuspended(t, rt, 1)
		time.Sleep(hold)
		mu.Unlock()
		end()
		s := rt.Snapshot()
		require.Equal(t, testenv.Value(t, s, "/locks/time/wait@made anew"), testenv.Value(t, s, "/locks/time/wait-hottest-instance@made anew"))
		runtime.KeepAlive(mu)
		require.NoError(t, rt.Close())
	}
}

func TestClosedWorkersDoNotDiluteUtilization(t *testing.T) {
	require.NoError(t, open(t, 8).Close())
	defer occupy(t, open(t, 1), 1)()
	require.EqualValues(t, 100, testenv.Value(t, counters.Read(), "/scheduler/utilization/instantaneous"))
}

func TestRuntimesKeepTheirFiguresApart(t *testing.T) {
	before := counters.Read()
	first, second := open(t, 1), open(t, 2)
	run(t, first, func(task *sched.Task) { tree(task, 3) })
	run(t, second, func(task *sched.Task) { tree(task, 5) })
	require.NoError(t, first.Close())
	final := first.Snapshot()

	third := open(t, 1) // takes the first one's name
	run(t, third, nothing)
	require.EqualValues(t, 15, total(t, first.Snapshot(), "count/cumulative"))
	require.Equal(t, total(t, final, "time/overall"), total(t, first.Snapshot(), "time/overall"), "time stops at Close")
	require.EqualValues(t, 63, testenv.Value(t, second.Snapshot(), "/threads{locality#0/pool#runtime-2/total}/count/cumulative"))
	require.EqualValues(t, 1, testenv.Value(t, third.Snapshot(), ofWorker(0, "count/cumulative")))
	require.EqualValues(t, 15+63+1, total(t, counters.Read().Since(before), "count/cumulative"))
}
