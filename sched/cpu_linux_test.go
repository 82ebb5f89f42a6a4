package sched_test

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

const outsideWorkers = "/runtime/time/cpu-outside-workers"

func needThreadTimes(t *testing.T, rt *sched.Runtime) {
	t.Helper()
	if _, err := rt.Snapshot().Value(outsideWorkers); errors.Is(err, counters.ErrUnavailable) {
		t.Skip(err)
	}
	if testenv.Emulated() {
		t.Skip("an emulator's threads are not the program's")
	}
}

func threadCPU() int64 {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now); err != nil {
		panic(err)
	}
	return now.Nano()
}

// burnCPU uses at least d of its thread's CPU time, however long that takes, and returns how much.
func burnCPU(d time.Duration) int64 {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for start := threadCPU(); ; testenv.Burn(50 * time.Microsecond) {
		if used := threadCPU() - start; used >= int64(d) {
			return used
		}
	}
}

func processCPU(t *testing.T) int64 {
	var used unix.Rusage
	require.NoError(t, unix.Getrusage(unix.RUSAGE_SELF, &used))
	return used.Utime.Nano() + used.Stime.Nano()
}

func workersCPU(t *testing.T, s *counters.Snapshot) int64 {
	return total(t, s, "time/cpu-user") + total(t, s, "time/cpu-system")
}

// Each bound is a reading of a CPU clock on one side of the event, so no load can break it.
// The parts add up, and none is less than what is known to have gone there, so none has
// taken another's time.
func TestTheCPUCountersAccountForAllOfTheProcess(t *testing.T) {
	// getrusage leaves out what other running threads have used since their last tick.
	const slack = int64(15 * time.Millisecond)
	for name, opts := range map[string][]sched.Option{
		"adaptive":   nil,
		"spin":       {sched.Idle(sched.IdleSpin)},
		"wide masks": {sched.Setting("bind-to", "numa")},
		"a pool":     {sched.Pool("io")},
	} {
		t.Run(name, func(t *testing.T) {
			beforeNew := processCPU(t)
			rt := open(t, 1, opts...)
			afterNew := processCPU(t)
			needThreadTimes(t, rt)
			busy := rt
			if pool, err := rt.Pool("io"); err == nil {
				busy = pool
			}
			var inTask, inGoroutine, inBlocking int64
			var goroutine sync.WaitGroup
			goroutine.Go(func() { inGoroutine = burnCPU(60 * time.Millisecond) })
			run(t, busy, func(task *sched.Task) {
				inTask = burnCPU(40 * time.Millisecond)
				assert.NoError(t, sched.Blocking(task.Context(), func() error { inBlocking = burnCPU(20 * time.Millisecond); return nil }))
			})
			goroutine.Wait()

			check := func(read func() *counters.Snapshot, running int64) {
				least, start := processCPU(t)-afterNew, time.Now()
				s := read()
				blur := slack + running*int64(time.Since(start)) // the workers go on while they are read
				most := processCPU(t) - beforeNew
				workers, outside := workersCPU(t, s), testenv.Value(t, s, outsideWorkers)
				assert.GreaterOrEqual(t, workers, inTask)
				assert.GreaterOrEqual(t, outside, inGoroutine+inBlocking-blur)
				assert.GreaterOrEqual(t, workers+outside, least-blur)
				assert.LessOrEqual(t, workers+outside, most+blur)
				assert.InDelta(t, testenv.Value(t, s, "/runtime/time/cpu-user")+testenv.Value(t, s, "/runtime/time/cpu-system"), workers+outside, float64(blur))
			}
			check(rt.Snapshot, 2)
			check(func() *counters.Snapshot { require.NoError(t, rt.Close()); return rt.Snapshot() }, 0)
		})
	}
}

func TestSpinningShowsAsTheWorkersCPUAndParkingDoesNot(t *testing.T) {
	needParallelism(t)
	const plenty = int64(30 * time.Millisecond)
	spinner := open(t, 1, sched.Idle(sched.IdleSpin))
	needThreadTimes(t, spinner)
	testenv.Await(t, "the idle worker has used its CPU", func() bool { return workersCPU(t, spinner.Snapshot()) > plenty })
	require.NoError(t, spinner.Close())
	assert.Greater(t, total(t, spinner.Snapshot(), "time/spinning"), plenty/2)
	assert.Zero(t, total(t, spinner.Snapshot(), "time/cumulative"))

	sleeper := open(t, 1, sched.Idle(sched.IdleSleep))
	awaitTime(t, sleeper, "time/parked")
	before := sleeper.Snapshot()
	awaitTime(t, sleeper, "time/parked")
	slept := sleeper.Snapshot().Since(before)
	assert.Less(t, workersCPU(t, slept), total(t, slept, "time/parked")/2)
}

func TestAPoolHasItsCPUToItself(t *testing.T) {
	needParallelism(t)
	cpus, err := machine.Allowed()
	require.NoError(t, err)
	last := cpus[len(cpus)-1]
	for _, workers := range []int{1, len(cpus) + 1} { // too many to pin one by one
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			rt := open(t, workers, sched.Bind(sched.BindAuto), sched.Pool("io", sched.Bind(sched.Binding(strconv.Itoa(last)))))
			needThreadTimes(t, rt)
			assert.Equal(t, strconv.Itoa(last), cpusOf(threadsOf(t, poolOf(t, rt, "io"), 1)[0]))
			for _, tid := range threadsOf(t, rt, workers) {
				var mask unix.CPUSet
				require.NoError(t, unix.SchedGetaffinity(tid, &mask))
				assert.False(t, mask.IsSet(last))
			}
		})
	}
}
