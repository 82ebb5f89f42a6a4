package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

func awaitProcess(t *testing.T, pidFile string) int {
	t.Helper()
	testenv.Await(t, "the program hangs", func() bool { _, err := os.Stat(pidFile); return err == nil })
	pid, err := strconv.Atoi(contentOf(t, pidFile))
	require.NoError(t, err)
	return pid
}

func requireGone(t *testing.T, pid int) {
	t.Helper()
	require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH, "process %d is left", pid)
}

func TestASignalKeepsTheResultsAndLeavesNoGrandchild(t *testing.T) {
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		page, pidFile, temporary := filepath.Join(t.TempDir(), "page.html"), filepath.Join(t.TempDir(), "pid"), t.TempDir()
		i := invoke(t, scaleOf(t, []string{"-w=1,2", "--json", "--html", page}, "hangs-on-two", pidFile)...)
		i.Env = append(i.Env, "TMPDIR="+temporary)
		testenv.Start(t, i.Cmd)
		pid := awaitProcess(t, pidFile)
		require.NoError(t, i.Process.Signal(s))

		stdout, stderr := i.expect(t, 128+int(s))
		requireGone(t, pid)
		require.Contains(t, stderr, "stopped by a signal")
		require.Equal(t, []int{1}, workersOf(t, stdout))
		require.Contains(t, contentOf(t, page), "run 2 of 7: stopped by a signal")
		left, err := os.ReadDir(temporary)
		require.NoError(t, err)
		require.Empty(t, left)
	}
}

func TestAProgramThatIgnoresSignalsIsKilled(t *testing.T) {
	t.Parallel() // it waits out the grace
	pidFile := filepath.Join(t.TempDir(), "pid")
	i := invoke(t, scaleOf(t, nil, "deaf", pidFile)...)
	testenv.Start(t, i.Cmd)
	pid := awaitProcess(t, pidFile)
	require.NoError(t, i.Process.Signal(syscall.SIGTERM))
	i.expect(t, 128+int(syscall.SIGTERM))
	requireGone(t, pid)
}

func TestTimeout(t *testing.T) {
	_, stderr := invoke(t, scaleOf(t, []string{"--timeout=50ms"}, "hangs", filepath.Join(t.TempDir(), "pid"))...).expect(t, statusTimeout)
	require.Contains(t, stderr, "took longer than --timeout=50ms (1 CPU, repeat 1)")
}

func TestADaemonDoesNotOutliveItsRun(t *testing.T) {
	t.Parallel() // it waits for the output that the daemon keeps open
	if _, err := exec.LookPath("setsid"); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI needs setsid")
		t.Skip("needs setsid")
	}
	pidFile := filepath.Join(t.TempDir(), "pid")
	const script = `setsid "$0" as-program deaf "$1" & until [ -e "$1" ]; do sleep 0.01; done; "$0" as-program new`
	invoke(t, "scale", "-w=1", "-r=1", "--no-span", "sh", "-c", script, self(t)[0], pidFile).expect(t, 0)
	requireGone(t, awaitProcess(t, pidFile))
}

func TestAChildThatTheShellHandedDownIsSpared(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	const script = `"$0" as-program hangs "$1" >/dev/null 2>&1 & exec "$0" as-command scale -w=1 -r=1 "$0" as-program new`
	output, err := exec.CommandContext(t.Context(), "sh", "-c", script, self(t)[0], pidFile).CombinedOutput()
	require.NoError(t, err, string(output))
	require.NoError(t, syscall.Kill(awaitProcess(t, pidFile), syscall.SIGKILL))
}
