package goruntime

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

func growStack(depth int) ID {
	if depth == 0 {
		runtime.Gosched()
		return Current()
	}
	return growStack(depth - 1)
}

func TestIDsAreStableAndDistinct(t *testing.T) {
	const goroutines = 50
	ids, release := make(chan [2]ID), make(chan struct{})
	var all sync.WaitGroup
	defer all.Wait()
	defer close(release)
	seen := map[ID]bool{0: true}
	for range goroutines {
		all.Go(func() {
			ids <- [2]ID{Current(), growStack(1000)}
			<-release
		})
		pair := <-ids
		require.Equal(t, pair[0], pair[1])
		require.False(t, seen[pair[0]])
		seen[pair[0]] = true
	}
}

func deep(frames int, f func()) {
	if frames == 0 {
		f()
		return
	}
	deep(frames-1, f)
}

// The owner's stack keeps growing and shrinking, and the others take over the
// stacks that it leaves.
func TestOnlyTheOwnerIsTheCaller(t *testing.T) {
	var owner Owner
	require.False(t, owner.IsCaller() || owner.SurelyCaller() || owner.LikelyCaller())
	owner.Claim()
	for round := range 50 {
		var others sync.WaitGroup
		for range 20 {
			others.Go(func() {
				deep(round*7%300, func() {
					for range 100 {
						assert.False(t, owner.SurelyCaller())
					}
					assert.False(t, owner.IsCaller())
				})
			})
		}
		deep(round%5*500, func() { assert.True(t, owner.IsCaller() && owner.LikelyCaller()) })
		runtime.GC()
		others.Wait()
	}
	owner.Release()
	require.False(t, owner.IsCaller() || owner.SurelyCaller() || owner.LikelyCaller())
}

func TestASurveyTellsBlockedFromComputing(t *testing.T) {
	Prepare()
	handles, release := make(chan Goroutine), make(chan struct{})
	var stop atomic.Bool
	go func() {
		handles <- Self()
		handles <- Goroutine{number: numberIn(traceHeader())}
		<-release
		for !stop.Load() {
			continue
		}
	}()
	both := []Goroutine{<-handles, <-handles}
	for _, w := range both {
		testenv.Await(t, "it blocks", func() bool { return new(Survey).State(w) == Parked })
	}
	close(release)
	for _, w := range both {
		testenv.Await(t, "it computes", func() bool { return new(Survey).State(w) <= Preempted })
	}
	stop.Store(true)
}

func TestLockedToThread(t *testing.T) {
	Prepare()
	for _, locked := range []func() bool{LockedToThread, lockedByTrace} {
		require.False(t, locked())
		runtime.LockOSThread()
		runtime.LockOSThread()
		runtime.UnlockOSThread()
		require.True(t, locked())
		runtime.UnlockOSThread()
		require.False(t, locked())
	}
}
