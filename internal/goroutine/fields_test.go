//go:build (amd64 || arm64) && !purego

package goroutine

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// If a Go release hides these, everything still works, but slowly.
func TestFieldsAreFound(t *testing.T) {
	Prepare()
	require.NotEqual(t, notFound, lockedWord)
	require.NotEqual(t, notFound, labelsWord)
	require.Equal(t, notFound, findWord(func() {}, func() {}))
}
