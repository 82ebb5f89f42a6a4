// Package testenv holds what the tests of several packages share.
package testenv

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for something that must happen.
const Patience = time.Minute

// Await polls until the condition holds.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			stacks := make([]byte, 1<<16)
			t.Fatalf("gave up waiting until %s\n%s", what, stacks[:runtime.Stack(stacks, true)])
		}
	}
}

// Burn computes for d, and returns how long that really took.
func Burn(d time.Duration) time.Duration {
	for start := time.Now(); ; {
		if took := time.Since(start); took >= d {
			return took
		}
	}
}

// Value reads a counter that must exist from a snapshot. It does not name that
// type, so that the packages under counters can use this one in their tests.
func Value(t testing.TB, s interface{ Value(string) (float64, error) }, name string) int64 {
	t.Helper()
	value, err := s.Value(name)
	require.NoError(t, err)
	return int64(value)
}
