package testenv_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

func TestEndedGoroutinesDoNotCountDuringACollection(t *testing.T) {
	const crowd, others = 5000, 100
	var all sync.WaitGroup
	release := make(chan struct{})
	for range crowd {
		all.Go(func() { <-release })
	}
	require.Greater(t, testenv.Goroutines(), crowd)
	close(release)
	all.Wait()
	testenv.Await(t, "they have ended", func() bool { return testenv.Goroutines() < others })

	var collected atomic.Bool
	all.Go(func() {
		runtime.GC()
		collected.Store(true)
	})
	defer all.Wait()
	for !collected.Load() {
		require.Less(t, testenv.Goroutines(), others)
		runtime.Gosched()
	}
}
