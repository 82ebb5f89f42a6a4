package sched

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/engine/backoff"
	"github.com/spindle/spindle/internal/testing/testenv"
)

func openPaced(t *testing.T, opts ...Option) *Runtime {
	rt, err := New(opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close()) })
	return rt
}

func TestRareTasksEndTheSpinningAndStillGetSpares(t *testing.T) {
	rt := openPaced(t, Workers(1))
	patience := make(chan int64, 1)
	for i := range backoff.Memory + 2 {
		testenv.Await(t, "the worker sleeps", func() bool { return rt.idle.Asleep() == 1 })
		time.Sleep(2 * firstLook) // any longer would do as well
		require.NoError(t, rt.Apply(func(task *Task) { patience <- task.worker.patience() }))
		if spin := <-patience; i >= backoff.Memory {
			require.Equal(t, rt.limits.Least, spin)
		}
	}
	testenv.Await(t, "the watch for blocked workers rests", func() bool { return !rt.spares.armed.Load() })
	require.NoError(t, rt.Run(t.Context(), func(task *Task) error {
		done := make(chan struct{})
		task.Apply(func(*Task) { close(done) })
		<-done
		return nil
	}))
}

func TestSpinsAreBoundedByTheModeTheRoomAndTheSetting(t *testing.T) {
	t.Setenv("SPINDLE_IDLE_SPIN", "80us")
	const wakeUp = int64(80 * time.Microsecond)
	require.Zero(t, openPaced(t, Workers(1), Idle(IdleSleep)).limits)
	require.Equal(t, backoff.Tight(wakeUp), openPaced(t, Workers(runtime.GOMAXPROCS(0)+1)).limits)
	if rt := openPaced(t, Workers(1)); rt.config.placing.plan.Tight { // under a quota
		require.Equal(t, backoff.Tight(wakeUp), rt.limits)
	} else {
		require.Equal(t, backoff.Roomy(wakeUp), rt.limits)
	}
}
