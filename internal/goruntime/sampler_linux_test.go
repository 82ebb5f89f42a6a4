//go:build (amd64 || arm64) && !race && !msan && !asan && !purego

package goruntime

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestTheSamplersThreadGetsItsSliceBack(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, err := unix.SchedGetAttr(0, 0)
	if err != nil || before.Runtime == 0 {
		t.Skip("this kernel has no slice for each thread")
	}
	usual := setSlice(shortestSlice)
	during, err := unix.SchedGetAttr(0, 0)
	setSlice(usual)
	require.NoError(t, err)
	require.Equal(t, shortestSlice, during.Runtime)
	after, err := unix.SchedGetAttr(0, 0)
	require.NoError(t, err)
	require.Equal(t, before, after)
}
