//go:build (amd64 || arm64 || 386) && !purego

package goruntime

import (
	"math/bits"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// If a Go release hides these, everything still works, but slowly.
func TestFieldsAreFound(t *testing.T) {
	Prepare()
	require.NotEqual(t, notFound, lockedWord)
	require.NotEqual(t, notFound, labelsWord)
	require.True(t, CanSample())
	require.NotZero(t, lockCountAt)
	require.Equal(t, notFound, findWord(func() {}, func() {}))
}

func TestStackBounds(t *testing.T) {
	type view struct {
		size uintptr
		sure bool
	}
	seen := make(chan view)
	go func() {
		var owner Owner
		owner.Claim()
		g := getg()
		seen <- view{g[stackEnd] - g[stackEnd-1], owner.SurelyCaller()}
	}()
	got := <-seen
	require.GreaterOrEqual(t, got.size, uintptr(smallestStack))
	require.Equal(t, 1, bits.OnesCount(uint(got.size)), "a stack's size is a power of two")
	require.True(t, got.sure)
}

// Stopping the world stands for the collector's phases, which a test cannot hold still.
func TestAGoroutineAtWorkForGosRuntimeIsNotWaiting(t *testing.T) {
	const stops = 200
	Prepare()
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // or it would really wait, for a collection
	handle := make(chan Goroutine, 1)
	var done atomic.Bool
	release := make(chan struct{})
	defer close(release)
	go func() {
		handle <- Self()
		for range stops {
			runtime.ReadMemStats(new(runtime.MemStats))
			testenv.Burn(20 * time.Microsecond)
		}
		done.Store(true)
		<-release
	}()
	var survey Survey
	sightings := 0
	for w := <-handle; !done.Load(); {
		if survey.State(w) == Parked {
			sightings++
		}
	}
	require.Less(t, sightings, stops/10, "only a look that is itself interrupted may err")
}
