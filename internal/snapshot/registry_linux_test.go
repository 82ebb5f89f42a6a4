package snapshot_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/sched"
)

func TestKernelFiguresOfARealRuntime(t *testing.T) {
	const (
		inTask, outside = 20 * time.Millisecond, 30 * time.Millisecond
		onWorkers       = "/arithmetics/add@/threads/time/cpu-*"
		offWorkers      = "/runtime/time/cpu-outside-workers"
	)
	rt, err := sched.New(sched.Workers(1))
	require.NoError(t, err)
	defer func() { require.NoError(t, rt.Close()) }()
	if _, err := rt.Snapshot().Value("/threads/count/context-switches"); errors.Is(err, counters.ErrUnavailable) {
		t.Skip(err)
	}
	burn := func(name string, d time.Duration) {
		for {
			if used, err := rt.Snapshot().Value(name); err != nil || used >= float64(d) {
				return
			}
		}
	}
	require.NoError(t, rt.Run(t.Context(), func(*sched.Task) error {
		time.Sleep(time.Millisecond) // the thread leaves its CPU
		burn(onWorkers, inTask)
		return nil
	}))
	burn(offWorkers, outside)
	require.NoError(t, rt.Close())

	value := func(name string) float64 {
		v, err := rt.Snapshot().Value(name)
		require.NoError(t, err)
		return v
	}
	assert.GreaterOrEqual(t, value(onWorkers), float64(inTask))
	assert.GreaterOrEqual(t, value(offWorkers), float64(outside))
	assert.Less(t, value(offWorkers), value("/arithmetics/add@/runtime/time/cpu-user,/runtime/time/cpu-system"))
	assert.Positive(t, value("/threads/count/context-switches"))
	assert.Positive(t, value("/threads/count/pending-misses"))
	assert.Less(t, value("/threads/time/run-queue-delay"), 1e9*value("/runtime/uptime"))
}
