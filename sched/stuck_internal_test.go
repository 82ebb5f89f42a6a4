package sched

import (
	"flag"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

func TestTheStuckWatchRunsOnlyWhileATaskWaits(t *testing.T) {
	rt, err := New(Workers(2), StuckAfter(time.Hour))
	require.NoError(t, err)
	require.False(t, rt.stuck.armed.Load())
	var later Promise[int]
	require.NoError(t, rt.Apply(func(t *Task) { _, _ = later.Future().Get(t.Context()) }))
	testenv.Await(t, "the watch runs", rt.stuck.armed.Load)
	later.Fulfil(0, nil)
	testenv.Await(t, "the watch has stopped", func() bool { return !rt.stuck.armed.Load() })
	require.NoError(t, rt.Close())
	require.False(t, rt.stuck.timer.Stop())

	guest := startGuest()
	require.Nil(t, guest.stuck.timer)
	guest.background.release(1)
	require.NoError(t, guest.Close())
}

func TestTheStuckWatchStartsForTheLastTaskOfASurplusSpare(t *testing.T) {
	rt, err := New(Workers(1), StuckAfter(time.Hour))
	require.NoError(t, err)
	var later Promise[int]
	var onSpare, mayWait atomic.Bool
	blocked, unblock := make(chan struct{}), make(chan struct{})
	require.NoError(t, rt.Apply(func(*Task) { close(blocked); <-unblock }))
	<-blocked
	require.NoError(t, rt.Apply(func(t *Task) {
		for onSpare.Store(true); !mayWait.Load(); {
			runtime.Gosched()
		}
		_, _ = later.Future().Get(t.Context())
	}))
	testenv.Await(t, "a spare has the task", onSpare.Load)
	close(unblock)
	testenv.Await(t, "the worker sleeps", func() bool { return rt.idle.Asleep() == 1 })
	rt.spares.allowed.Store(0) // as after a look that finds nobody blocked
	mayWait.Store(true)
	testenv.Await(t, "the watch runs", rt.stuck.armed.Load)
	later.Fulfil(0, nil)
	require.NoError(t, rt.Close())
}

func TestStartKeepsTheProgramsStuckAfterUnlessAFlagBeatsIt(t *testing.T) {
	for want, args := range map[time.Duration][]string{time.Hour: nil, time.Minute: {"--stuck-after=1m"}} {
		fs := flag.NewFlagSet("program", flag.ContinueOnError)
		flags := RegisterFlags(fs)
		require.NoError(t, fs.Parse(args))
		stop, err := flags.Start(Workers(1), StuckAfter(time.Hour))
		require.NoError(t, err)
		got := Default().stuck.after
		require.NoError(t, stop())
		require.Equal(t, want, got)
	}
}
