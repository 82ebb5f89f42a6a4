package sched_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

const (
	taskTolerance = 0.02
	waitTolerance = 0.05
)

// A nesting says which of two times contains the other. A stall of the machine that
// falls between them lengthens only the outer one.
type nesting float64

const (
	counterOutside nesting = 1
	counterInside  nesting = -1
)

// requireAgreement compares a counter with the workload's own time, in the least
// disturbed of at least five tries. Stalls only widen the gap, so that is the try
// with the narrowest, and a busy machine costs only more tries.
func requireAgreement(t *testing.T, tolerance float64, n nesting, try func() (own, counted int64)) {
	t.Helper()
	var gaps []float64 // by how much the outer time is longer, as a share of own
	for deadline := time.Now().Add(testenv.Patience); time.Now().Before(deadline); {
		if own, counted := try(); own > int64(time.Millisecond) { // else the workload failed to contend
			gaps = append(gaps, float64(n)*(float64(counted)/float64(own)-1))
		}
		if len(gaps) >= 5 && slices.Min(gaps) < tolerance {
			break
		}
	}
	require.NotEmpty(t, gaps)
	t.Logf("the counter is off by %+.2f%% in the best of %d tries", 100*float64(n)*slices.Min(gaps), len(gaps))
	require.InDelta(t, 0, slices.Min(gaps), tolerance)
}

// stretched returns d, or more in a build that spends microseconds in a task, or
// in Lock, before the test's own first reading of the clock.
func stretched(d time.Duration) time.Duration {
	if testenv.Slow() {
		return max(d, time.Millisecond)
	}
	return d
}

var epoch = time.Now()

// work is Burn with one reading of the clock a round, which matters at 10 µs.
func work(d time.Duration) time.Duration {
	for start := time.Since(epoch); ; {
		if took := time.Since(epoch) - start; took >= d {
			return took
		}
	}
}

// ownTime runs tasks of one length, and returns how long they say they took.
func ownTime(t *testing.T, rt *sched.Runtime, tasks int, length time.Duration) int64 {
	took := make([]time.Duration, tasks+1)
	body := func(_ *sched.Task, i int) { took[i] = work(length) }
	run(t, rt, func(task *sched.Task) {
		start := time.Now()
		for i := range tasks {
			sched.Apply(task, body, i)
		}
		took[tasks] = time.Since(start)
	})
	var sum time.Duration
	for _, d := range took {
		sum += d
	}
	return int64(sum)
}

func TestTaskTimeAgreesWithTheTasksOwnClocks(t *testing.T) {
	for _, length := range []time.Duration{10 * time.Microsecond, 100 * time.Microsecond, 5 * time.Millisecond} {
		t.Run(length.String(), func(t *testing.T) {
			length := stretched(length)
			pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
				requireAgreement(t, taskTolerance, counterOutside, func() (want, got int64) {
					before := rt.Snapshot()
					want = ownTime(t, rt, int(20*time.Millisecond/length), length)
					return want, total(t, rt.Snapshot().Since(before), "time/cumulative")
				})
			})
		})
	}
}

func needEmptyTasks(t *testing.T) {
	t.Helper()
	if testenv.Slow() {
		t.Skip("in this build an empty task takes microseconds")
	}
}

// oneIn10000 runs 20,000 tasks. Two of them call long, and the rest are empty. It
// returns the time that the root took.
func oneIn10000(t *testing.T, rt *sched.Runtime, long func()) (root time.Duration) {
	body := func(_ *sched.Task, i int) {
		if i%10_000 == 4321 {
			long()
		}
	}
	run(t, rt, func(task *sched.Task) {
		start := time.Now()
		for i := range 20_000 {
			sched.Apply(task, body, i)
		}
		root = time.Since(start)
	})
	return root
}

func TestTaskTimeAgreesWhereOneTaskIn10000IsLong(t *testing.T) {
	needEmptyTasks(t)
	for _, workers := range []int{1, 2} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			rt := open(t, workers)
			requireAgreement(t, taskTolerance, counterOutside, func() (want, got int64) {
				var own atomic.Int64
				before := rt.Snapshot()
				root := oneIn10000(t, rt, func() { own.Add(int64(work(30 * time.Millisecond))) })
				return own.Load() + int64(root), total(t, rt.Snapshot().Since(before), "time/cumulative")
			})
		})
	}
}

// A timedMutex takes its own times, which the mutex guards.
type timedMutex struct {
	*lock.Mutex
	waited, held time.Duration
}

func (m *timedMutex) holdFor(d time.Duration) {
	asked := time.Since(epoch)
	m.Lock()
	m.waited += time.Since(epoch) - asked
	m.held += work(d)
	m.Unlock()
}

func TestAHotLockAgreesWithTheTasksOwnClocks(t *testing.T) {
	needParallelism(t)
	for _, hold := range []time.Duration{20 * time.Microsecond, 100 * time.Microsecond} {
		for counter, own := range map[string]func(*timedMutex) time.Duration{
			"wait": func(m *timedMutex) time.Duration { return m.waited },
			"hold": func(m *timedMutex) time.Duration { return m.held },
		} {
			t.Run(fmt.Sprint(counter, "/", hold), func(t *testing.T) {
				rt, hold := open(t, 2), stretched(hold)
				n := map[string]nesting{"wait": counterInside, "hold": counterOutside}[counter]
				requireAgreement(t, waitTolerance, n, func() (want, got int64) {
					mu, before := &timedMutex{Mutex: lock.NewMutex("hot")}, rt.Snapshot()
					both := meeting(2) // or a busy machine may leave all the tasks to one worker
					run(t, rt, func(task *sched.Task) {
						task.Apply(func(*sched.Task) { both() })
						both()
						for range 20 * time.Millisecond / hold {
							task.Apply(func(*sched.Task) { mu.holdFor(hold) })
						}
					})
					return int64(own(mu)), testenv.Value(t, rt.Snapshot().Since(before), "/locks/time/"+counter+"@hot")
				})
			})
		}
	}
}

func TestLockWaitAgreesWhereOneHoldIn10000IsLong(t *testing.T) {
	needEmptyTasks(t)
	needParallelism(t)
	rt := open(t, 2)
	requireAgreement(t, waitTolerance, counterInside, func() (want, got int64) {
		mu, before := &timedMutex{Mutex: lock.NewMutex("mostly brief")}, rt.Snapshot()
		body := func(_ *sched.Task, i int) {
			if i%10_000 == 4321 {
				mu.holdFor(20 * time.Millisecond)
			} else {
				mu.holdFor(0)
			}
		}
		run(t, rt, func(task *sched.Task) {
			for i := range 20_000 {
				sched.Apply(task, body, i)
			}
		})
		return int64(mu.waited), testenv.Value(t, rt.Snapshot().Since(before), "/locks/time/wait@mostly brief")
	})
}

func TestLockWaitAgreesWhereOnlyOneTaskIn10000TakesTheLock(t *testing.T) {
	needEmptyTasks(t)
	needParallelism(t)
	rt := open(t, 2)
	requireAgreement(t, waitTolerance, counterInside, func() (want, got int64) {
		mu, before := &timedMutex{Mutex: lock.NewMutex("rare")}, rt.Snapshot()
		oneIn10000(t, rt, func() { mu.holdFor(20 * time.Millisecond) })
		return int64(mu.waited), testenv.Value(t, rt.Snapshot().Since(before), "/locks/time/wait@rare")
	})
}

func TestRuntimesThatWorkAtOnceKeepTheirTimesApart(t *testing.T) {
	idle, busy, busier := open(t, 1), open(t, 1, sched.Bind(sched.BindNone)), open(t, 1, sched.Bind(sched.BindNone))
	for _, measured := range []*sched.Runtime{busy, busier} {
		requireAgreement(t, taskTolerance, counterOutside, func() (want, got int64) {
			before := measured.Snapshot()
			var both sync.WaitGroup
			for rt, tasks := range map[*sched.Runtime]int{busy: 5, busier: 15} {
				both.Go(func() {
					if own := ownTime(t, rt, tasks, time.Millisecond); rt == measured {
						want = own
					}
				})
			}
			both.Wait()
			return want, total(t, measured.Snapshot().Since(before), "time/cumulative")
		})
	}
	require.Zero(t, total(t, idle.Snapshot(), "time/cumulative"))
	require.Zero(t, total(t, idle.Snapshot(), "count/cumulative"))
	require.Equal(t, total(t, busy.Snapshot(), "count/cumulative")/6, total(t, busier.Snapshot(), "count/cumulative")/16)
}
