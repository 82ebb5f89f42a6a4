//go:build (amd64 || arm64 || 386) && !purego

package goroutine

import (
	"math/bits"
	"testing"

	"github.com/stretchr/testify/require"
)

// If a Go release hides these, everything still works, but slowly.
func TestFieldsAreFound(t *testing.T) {
	Prepare()
	require.NotEqual(t, notFound, lockedWord)
	require.NotEqual(t, notFound, labelsWord)
	require.NotEqual(t, notFound, statusHalf)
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
