package sched_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spindle/spindle/internal/engine/fiber"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/sched"
)

func TestAProgramWithDefaultSettings(t *testing.T) {
	skipRepeatedBuild(t)
	needProgram(t, "go")
	program := filepath.Join(t.TempDir(), "ordinary")
	output(t, "go", "build", "-o", program, "./testdata/ordinary")
	command := func(t *testing.T, mode string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = append(os.Environ(), "ORDINARY="+mode)
		return cmd
	}
	t.Run("is pinned while that pays", func(t *testing.T) {
		needAutoPinning(t)
		needParallelism(t)
		out, err := command(t, "lease", "--print-bind", "--binder-affinity-cooperate=false").CombinedOutput()
		require.NoError(t, err, string(out))
		require.Regexp(t, `(?s)worker-thread#0, after \S+: pinned to CPU \d+\n.*one CPU: true\n.*: unpinned: .*all CPUs: true\n`, string(out))
	})
	for _, mode := range []string{"group", "loop", "runtime"} {
		t.Run("lets Go report a deadlock in a "+mode, func(t *testing.T) {
			t.Parallel()
			out, _ := command(t, mode).CombinedOutput()
			require.Contains(t, string(out), "fatal error: all goroutines are asleep")
		})
	}
	for mode, want := range map[string]string{"Main": "(chan send) at main.go:", "Main, suspended": "main.go:"} {
		t.Run("reports a deadlock under "+mode, func(t *testing.T) {
			t.Parallel()
			cmd := command(t, mode, "--stuck-after=1ms")
			lines := bufio.NewScanner(must(cmd.StderrPipe()))
			require.NoError(t, cmd.Start())
			defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
			require.True(t, lines.Scan())
			require.Contains(t, lines.Text(), "all goroutines are asleep")
			require.True(t, lines.Scan())
			require.Contains(t, lines.Text(), want)
		})
	}
}

func TestAThreadThatATaskLeavesLockedEnds(t *testing.T) {
	if !fiber.CanLock {
		t.Skip("a purego build can only unlock the thread")
	}
	pinnedOrNot(t, 1, func(t *testing.T, rt *sched.Runtime) {
		var tainted atomic.Int64
		run(t, rt, func(task *sched.Task) {
			applyMany(task, 1000, func(*sched.Task) { assert.NotEqualValues(t, tainted.Load(), unix.Gettid()) })
			task.Apply(func(*sched.Task) {
				runtime.LockOSThread()
				tainted.Store(int64(unix.Gettid()))
			})
		})
		if thread := int(tainted.Load()); thread != os.Getpid() { // Go keeps the first thread, and never uses it again
			awaitGone(t, "/proc/self/task/"+strconv.Itoa(thread))
		}
	})
}

func TestAMaskThatIsChangedFromOutsideStaysAndShows(t *testing.T) {
	needPinning(t)
	needParallelism(t)
	rt := open(t, 1)
	thread := threadsOf(t, rt, 1)[0]
	own := int(must(rt.Snapshot().Value(ofWorker(0, "bind/cpu"))))
	var moved, whole unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(os.Getpid(), &whole))
	other := must(machine.Allowed())[0]
	if other == own {
		other = must(machine.Allowed())[1]
	}
	moved.Set(other)
	require.NoError(t, unix.SchedSetaffinity(thread, &moved))
	defer func() { assert.NoError(t, unix.SchedSetaffinity(thread, &whole)) }()
	_, err := rt.Snapshot().Value(ofWorker(0, "bind/cpu"))
	require.ErrorContains(t, err, "changed from outside")
	require.NoError(t, rt.Close())
	require.Equal(t, strconv.Itoa(other), strings.TrimSpace(cpusOf(thread)))
}
