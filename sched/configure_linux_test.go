package sched_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

func TestAForcedBinderNeverFallsBack(t *testing.T) {
	// EINVAL is what the probe expects, so only the pinning itself finds it out.
	for reason, errno := range map[string]syscall.Errno{"operation not permitted": syscall.EPERM, "ignored the request": 0, "invalid argument": syscall.EINVAL} {
		t.Run(reason, func(t *testing.T) {
			child := testenv.NewChild(t, func() {
				answerPinning(t, errno)
				sched.Main(sevenTasks)
			}, "--threads=1", "--bind=balanced", "--binder=^none")
			needPinning(t)
			got := child.Outcome(t)
			if got.Status == noSeccomp {
				t.Skip("needs seccomp")
			}
			require.Equal(t, 2, got.Status, got.Stderr)
			assert.Regexp(t, `^child: --binder: the binder affinity cannot work: .*`+reason+`\n$`, got.Stderr)
			assert.Empty(t, got.Stdout)
		})
	}
}

// Programs see each other's CPUs through locks on one file, which each holds open.
const cpuLockFile = "/sys/devices/system/cpu/online"

func needBoard(t *testing.T) {
	if _, err := os.Stat(cpuLockFile); err != nil {
		t.Skip("needs sysfs")
	}
}

func TestOnlyACooperatingBinderTellsOthersItsCPUs(t *testing.T) {
	needPinning(t)
	needBoard(t)
	for _, cooperate := range []bool{true, false} {
		rt := open(t, 1, sched.Setting("binder-affinity-cooperate", fmt.Sprint(cooperate)))
		files, err := filepath.Glob("/proc/self/fd/*")
		require.NoError(t, err)
		assert.Equal(t, cooperate, slices.ContainsFunc(files, func(file string) bool {
			target, _ := os.Readlink(file) // one was the folder itself
			return target == cpuLockFile
		}))
		require.NoError(t, rt.Close())
	}
}
