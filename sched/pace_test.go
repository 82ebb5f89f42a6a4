package sched_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

func TestEveryWayOfIdlingLetsAllElseRun(t *testing.T) {
	for _, mode := range []sched.IdleMode{sched.IdleAdaptive, sched.IdleSpin, sched.IdleSleep} {
		for _, workers := range []int{1, 3} {
			t.Run(fmt.Sprint(mode, "/", workers), func(t *testing.T) {
				rt := open(t, workers, sched.Idle(mode))
				for range 10 {
					run(t, rt, func(task *sched.Task) {
						tree(task, 4)
						assert.NoError(t, sched.Sleep(task.Context(), 100*time.Microsecond))
					})
				}
				runtime.GC()
				run(t, rt, func(task *sched.Task) { // on one worker, this needs a spare
					done := make(chan struct{})
					task.Apply(func(*sched.Task) { close(done) })
					<-done
				})
				require.NoError(t, rt.Close())
				s := rt.Snapshot()
				require.EqualValues(t, 10*31+2, total(t, s, "count/cumulative"))
				require.Equal(t, total(t, s, "time/overhead/no-work")+total(t, s, "time/overhead/locks"),
					total(t, s, "time/spinning")+total(t, s, "time/parked"))
			})
		}
	}
}

func awaitTime(t *testing.T, rt *sched.Runtime, counter string) {
	t.Helper()
	before := total(t, rt.Snapshot(), counter)
	testenv.Await(t, counter+" grows", func() bool { return total(t, rt.Snapshot(), counter) > before+int64(20*time.Millisecond) })
}

func TestUnderSpinAWorkerIsNeverWoken(t *testing.T) {
	needParallelism(t)
	rt := open(t, 1, sched.Idle(sched.IdleSpin))
	for range 3 {
		awaitTime(t, rt, "time/spinning")
		run(t, rt, nothing)
	}
	require.Zero(t, total(t, rt.Snapshot(), "time/parked"))
	require.Zero(t, total(t, rt.Snapshot(), "count/wake-ups"))
}

func TestSpinLeavesOnePToTheRestOfTheProcess(t *testing.T) {
	needParallelism(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	first := open(t, 1, sched.Idle(sched.IdleSpin))
	awaitTime(t, first, "time/spinning")
	awaitTime(t, open(t, 1, sched.Idle(sched.IdleSpin)), "time/parked")
}

func TestSpinLetsTheClockOfABubbleMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt, err := sched.New(sched.Workers(1), sched.Idle(sched.IdleSpin))
		require.NoError(t, err)
		assert.NoError(t, rt.Run(context.Background(), func(task *sched.Task) error { return sched.Sleep(task.Context(), time.Hour) }))
		require.NoError(t, rt.Close())
	})
}

func TestBadWaysOfIdlingAreRefused(t *testing.T) {
	_, err := sched.New(sched.Idle("spinn"))
	require.ErrorContains(t, err, "the nearest is spin")
}
