package fiber

import (
	"iter"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/testing/testenv"
)

func TestMain(m *testing.M) {
	goruntime.Prepare()
	testenv.RunWithoutLeaks(m)
}

// carry runs f on a new goroutine, as a locked carrier if asked and possible.
func carry(locked bool, f func(Carrier)) {
	var done sync.WaitGroup
	done.Go(func() {
		c := Carrier{Locked: locked && CanLock}
		if c.Locked {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
		}
		f(c)
	})
	done.Wait()
}

func lockedOrNot(t *testing.T, test func(*testing.T, Carrier)) {
	t.Helper()
	t.Run("unlocked", func(t *testing.T) { carry(false, func(c Carrier) { test(t, c) }) })
	t.Run("locked", func(t *testing.T) { carry(true, func(c Carrier) { test(t, c) }) })
}

func TestMovesBetweenLockedAndUnlockedCarriers(t *testing.T) {
	var f *Fiber
	var lent []bool
	carry(true, func(c Carrier) {
		f = c.New(func() {
			for range 4 {
				lent = append(lent, goruntime.LockedToThread())
				f.Suspend()
			}
		})
	})
	for _, locked := range []bool{true, false, true, true} {
		carry(locked, func(c Carrier) {
			assert.True(t, c.Resume(f))
			assert.Equal(t, c.Locked, goruntime.LockedToThread())
		})
	}
	carry(false, func(c Carrier) { assert.False(t, c.Resume(f)) })
	require.Equal(t, []bool{CanLock, false, CanLock, CanLock}, lent)
}

func TestGoexitEndsOnlyTheFiber(t *testing.T) {
	survived := 0
	lockedOrNot(t, func(t *testing.T, c Carrier) {
		deferred := false
		assert.False(t, c.Resume(c.New(func() {
			defer func() { deferred = true }()
			runtime.LockOSThread() // left behind, too
			runtime.Goexit()
		})))
		assert.True(t, deferred)
		assert.Equal(t, c.Locked, goruntime.LockedToThread())
		survived++
	})
	require.Equal(t, 2, survived)
}

func TestOwnThreadLockForbidsSuspending(t *testing.T) {
	lockedOrNot(t, func(t *testing.T, c Carrier) {
		var f *Fiber
		var can []bool
		f = c.New(func() {
			can = append(can, f.CanSuspend())
			runtime.LockOSThread()
			can = append(can, f.CanSuspend())
			runtime.UnlockOSThread()
			can = append(can, f.CanSuspend())
		})
		c.Resume(f)
		assert.Equal(t, []bool{true, false, true}, can)
	})
}

func TestCollectorRunsBesideTightSwitching(t *testing.T) {
	lockedOrNot(t, func(t *testing.T, c Carrier) {
		switching, collected := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(collected)
			<-switching
			for range 20 {
				runtime.GC()
			}
		}()
		var f *Fiber
		switches := 0
		f = c.New(func() {
			for {
				select {
				case <-collected:
					return
				default:
					f.Suspend()
				}
			}
		})
		for c.Resume(f) {
			if switches++; switches == 1 {
				close(switching)
			}
		}
		assert.Positive(t, switches)
	})
}

// These are the faults that the package's rules exist to avoid. If Go stops
// treating one as fatal, its rule can go.
func TestBreakingARuleIsFatal(t *testing.T) {
	if !CanLock {
		t.Skip("a purego build has no locked carriers")
	}
	const mismatch = "OS thread locking must match"
	for name, tc := range map[string]struct {
		breach func(Carrier)
		want   string
	}{
		"a panic leaves the fiber": {
			func(c Carrier) {
				defer func() { _ = recover() }()
				f := new(Fiber)
				c.openWindow()
				f.next, f.stop = iter.Pull(func(func(token) bool) { panic("escaped") })
				c.closeWindow()
				c.Resume(f)
			},
			"panic holding locks",
		},
		"a switch under the body's own thread lock": {
			func(c Carrier) {
				var f *Fiber
				f = c.New(func() {
					runtime.LockOSThread()
					c.openWindow()
					f.yield(token{})
				})
				c.Resume(f)
			},
			mismatch,
		},
		"a switch outside the window": {
			func(c Carrier) { c.New(func() {}).next() },
			mismatch,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := testenv.NewChild(t, func() { carry(true, tc.breach) }).Outcome(t)
			require.NotZero(t, got.Status)
			require.Contains(t, got.Stderr, tc.want)
		})
	}
}
