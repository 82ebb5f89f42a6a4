package lock_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
)

var siteTests atomic.Int64 // a name's free samples are used up by -count

func TestTheLinesThatWaitAndHoldAreNamed(t *testing.T) {
	const held = 5 * time.Millisecond
	var waitLine, holdLine string
	for kind, play := range map[string]func(name string, meanwhile func(waiter func())){
		"mutex": func(name string, meanwhile func(func())) {
			m := lock.NewMutex(name)
			m.Lock()
			meanwhile(func() {
				waitLine = nextLine()
				m.Lock()
				defer m.Unlock()
			})
			holdLine = nextLine()
			m.Unlock()
		},
		"deferred in a loop": func(name string, meanwhile func(func())) {
			m := lock.NewMutex(name)
			for range 1 {
				m.Lock()
				defer m.Unlock() //nolint:gocritic // package runtime makes this call
			}
			meanwhile(func() {
				waitLine = nextLine()
				m.Lock()
				defer m.Unlock()
			})
			holdLine = nextLine()
		},
		"reader": func(name string, meanwhile func(func())) {
			var rw lock.RWMutex
			rw.SetName(name)
			rw.RLock()
			meanwhile(func() {
				waitLine = nextLine()
				rw.Lock()
				defer rw.Unlock()
			})
			holdLine = nextLine()
			rw.RUnlock()
		},
		"writer": func(name string, meanwhile func(func())) {
			var rw lock.RWMutex
			rw.SetName(name)
			rw.Lock()
			meanwhile(func() {
				waitLine = nextLine()
				rw.Lock()
				defer rw.Unlock()
			})
			holdLine = nextLine()
			rw.Unlock()
		},
		"semaphore that stays held": func(name string, meanwhile func(func())) {
			s := lock.NewSemaphore(2)
			s.SetName(name)
			s.TryAcquire(2)
			meanwhile(func() {
				waitLine = nextLine()
				_ = s.Acquire(context.Background(), 1)
			})
			holdLine = nextLine()
			s.Release(1)
		},
	} {
		t.Run(kind, func(t *testing.T) {
			name := fmt.Sprint(kind, " at ", siteTests.Add(1))
			var waiter sync.WaitGroup
			play(name, func(wait func()) {
				waiter.Go(wait)
				awaitWaiters(t, "/locks", 1)
				time.Sleep(held)
			})
			waiter.Wait()
			s := counters.Read()
			for counter, line := range map[string]string{"/locks/sites/wait@": waitLine, "/locks/sites/hold@": holdLine} {
				all, err := s.Select(counter + name + " at *")
				require.NoError(t, err)
				require.Len(t, all, 1)
				require.Greater(t, testenv.Value(t, s, counter+name+" at "+line), int64(held)*9/10)
				require.Zero(t, testenv.Value(t, counters.Read().Since(s), counter+name+" at "+line))
			}
			require.Equal(t, testenv.Value(t, s, "/locks/time/wait@"+name), testenv.Value(t, s, "/locks/sites/wait@"+name+" at "+waitLine))
		})
	}
}

func TestALockThatNobodyWaitsForHasNoLines(t *testing.T) {
	m := lock.NewMutex("alone")
	m.Lock()
	time.Sleep(time.Millisecond)
	m.Unlock()
	all, err := counters.Read().Select("/locks/sites/*@alone at *")
	require.NoError(t, err)
	require.Empty(t, all)
}
