//go:build (amd64 || arm64 || 386) && !purego

package goruntime

import (
	"context"
	"iter"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// start runs body on a new goroutine. The test's end calls release, and waits for body.
func start(t *testing.T, body, release func()) Goroutine {
	Prepare()
	self := make(chan Goroutine, 1)
	var running sync.WaitGroup
	running.Go(func() {
		self <- Self()
		body()
	})
	t.Cleanup(func() {
		release()
		running.Wait()
	})
	return <-self
}

// awaitState also holds the trace to the answer, which a build without access to g relies on.
func awaitState(t *testing.T, g Goroutine, want State) {
	require.True(t, g.Visible())
	for _, g := range []Goroutine{g, {number: g.number}} {
		testenv.Await(t, "the goroutine is in the state", func() bool { return new(Survey).State(g) == want })
	}
}

// withoutCollector keeps the collector from stopping goroutines, which leaves the mark of a park.
func withoutCollector(t *testing.T) {
	before := debug.SetGCPercent(-1)
	t.Cleanup(func() { debug.SetGCPercent(before) })
}

func onOneProcessor(t *testing.T) {
	before := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestEachKindOfWaitHasItsState(t *testing.T) {
	var mu sync.Mutex
	var read, written sync.RWMutex
	var group sync.WaitGroup
	mu.Lock()
	read.RLock()
	written.Lock()
	group.Add(1)
	received, selected, pulled := make(chan int), make(chan int), make(chan int)
	for name, wait := range map[string]struct {
		want           State
		block, release func()
	}{
		"channel":       {Parked, func() { <-received }, func() { close(received) }},
		"WaitGroup":     {Parked, group.Wait, group.Done},
		"Mutex":         {ParkedAtMutex, mu.Lock, mu.Unlock},
		"RWMutex.Lock":  {ParkedAtMutex, read.Lock, read.RUnlock},
		"RWMutex.RLock": {ParkedAtMutex, written.RLock, written.Unlock},
		"select": {Parked, func() {
			select {
			case <-selected:
			case <-time.After(time.Hour):
			}
		}, func() { close(selected) }},
		"iterator": {InCoroutine, func() {
			next, stop := iter.Pull(func(func(int) bool) { <-pulled })
			defer stop()
			next()
		}, func() { close(pulled) }},
	} {
		t.Run(name, func(t *testing.T) { awaitState(t, start(t, wait.block, wait.release), wait.want) })
	}
}

func TestAReadThatBlocksItsThreadIsInASystemCall(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	r.Fd() // takes it from the poller
	g := start(t, func() {
		_, _ = r.Read(make([]byte, 1))
		assert.NoError(t, r.Close())
	}, func() { assert.NoError(t, w.Close()) })
	awaitState(t, g, InSyscall)
	testenv.Await(t, "it sleeps in the kernel", g.SleepsInKernel)
}

func TestOfTwoThatComputeOnOneProcessorOneIsPreempted(t *testing.T) {
	onOneProcessor(t)
	withoutCollector(t)
	var stop atomic.Bool
	g := start(t, func() {
		for !stop.Load() {
			continue
		}
	}, func() { stop.Store(true) })
	assert.Equal(t, Preempted, new(Survey).State(g))
	assert.Equal(t, Running, new(Survey).State(Self()))
}

func TestAGoroutineIsWokenUntilItGetsAProcessor(t *testing.T) {
	onOneProcessor(t)
	withoutCollector(t)
	wake := make(chan struct{})
	g := start(t, func() { <-wake }, func() {})
	awaitState(t, g, Parked)
	pin() // keeps the only processor
	close(wake)
	state := stateOf(g.g)
	unpin()
	assert.Equal(t, Woken, state)
}

func TestAProbeTellsWhetherItsGoroutineHasParked(t *testing.T) {
	Prepare()
	withoutCollector(t)
	p := &NewProbes()[0]
	require.False(t, p.HasParked(), "it follows nobody")
	p.Follow(Self())
	for range 3 {
		p.ForgetParks()
		growStack(1000)
		require.False(t, p.HasParked(), "to yield, or to grow the stack, is not to park")
		time.Sleep(time.Microsecond)
		require.True(t, p.HasParked())
	}

	wake := make(chan struct{})
	other := start(t, func() { <-wake }, func() { close(wake) })
	awaitState(t, other, Parked)
	p.Follow(other)
	p.ForgetParks()
	require.True(t, p.HasParked(), "only the goroutine itself can forget")
	p.Follow(Goroutine{})
	require.False(t, p.HasParked())
}

func TestTheSamplerAddsToTheSumOfTheStateThatItSees(t *testing.T) {
	wake := make(chan struct{})
	parked := start(t, func() { <-wake }, func() { close(wake) })
	awaitState(t, parked, Parked)
	probes := NewProbes()
	probes[0].Follow(parked)
	probes[1].Follow(Self())
	var s sampler
	for i, want := range [][2]int64{{0, 12}, {12, 0}, {0, 0}} {
		s.lookAt(&probes[i], 5)
		s.lookAt(&probes[i], 7)
		running, blocked := probes[i].Sums()
		assert.Equal(t, want, [2]int64{running, blocked})
	}
}

func TestASnapshotSeesLabelsAndThreadLocks(t *testing.T) {
	Prepare()
	s, labels := TakeSnapshot(), CurrentLabels()
	growStack(1000)
	require.True(t, s.Same() && s.SameLabels())

	pprof.SetGoroutineLabels(pprof.WithLabels(t.Context(), pprof.Labels("a", "b")))
	require.False(t, s.Same() || s.SameLabels())
	labels.Set(context.Background())
	require.True(t, s.Same())

	for range 3 { // from no lock to one, and then to further ones
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		require.False(t, s.Same())
		require.True(t, s.SameLabels())
		runtime.UnlockOSThread()
		require.True(t, s.Same())
		runtime.LockOSThread()
		s.Moved()
		require.True(t, s.Same())
	}
}
