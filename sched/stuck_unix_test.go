//go:build unix

package sched_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func TestASignalAsksWhoWaitsEvenWithTheWatchOff(t *testing.T) {
	child := testenv.NewChild(t, func() {
		sched.Main(func(t *sched.Task) error {
			m := lock.NewMutex("m")
			m.Lock()
			t.Apply(func(*sched.Task) { fmt.Fprintln(os.Stderr, "ready") })
			return m.LockContext(t.Context())
		}, sched.StuckAfter(stuckSoon))
	}, "--threads=1", "--stuck-after=off")
	child.AwaitStderr(t, "ready")
	require.NoError(t, child.Process.Signal(syscall.SIGUSR1))
	child.AwaitStderr(t, "A cycle of 1 task")
	require.NoError(t, child.Process.Signal(syscall.SIGTERM))
	got := child.Outcome(t)
	require.Equal(t, 128+int(syscall.SIGTERM), got.Status)
	require.NotContains(t, got.Stderr, stuckNotice)
}
