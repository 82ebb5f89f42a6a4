package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/testing/testenv"
)

// prelude gives a locality's script "note NAME PID", and "await NAME", which waits for a note.
const prelude = `note() { echo $2 | tr -d '\n' >$1.new; mv $1.new $1; }; await() { until [ -e $1 ]; do sleep 0.02; done; }; r=$SPINDLE_RANK; `

// runScript prepares n localities of a shell script, in a directory of their own.
func runScript(t *testing.T, n int, script string, flags ...string) *invocation {
	t.Helper()
	i := invoke(t, slices.Concat([]string{"run", "-n", fmt.Sprint(n)}, flags, []string{"--", "sh", "-c", prelude + script})...)
	i.Dir = t.TempDir()
	temporary := t.TempDir()
	i.Env = append(i.Env, "TMPDIR="+temporary)
	t.Cleanup(func() {
		testenv.Await(t, "the job's directory is removed", func() bool { left, _ := os.ReadDir(temporary); return len(left) == 0 })
	})
	return i
}

func (i *invocation) noted(t *testing.T, name string) int {
	t.Helper()
	return awaitProcess(t, filepath.Join(i.Dir, name))
}

func awaitState(t *testing.T, pid int, states string) {
	t.Helper()
	testenv.Await(t, fmt.Sprintf("process %d is in one of the states %q", pid, states), func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		_, rest, _ := strings.Cut(string(stat), ") ")
		return strings.Contains(states, (rest + "X")[:1])
	})
}

func TestRunGivesEachLocalityItsRankAndCPUs(t *testing.T) {
	t.Parallel()
	cpus := machine.Host().CPUs
	script := `echo $r/$SPINDLE_SIZE $(grep Cpus_allowed_list /proc/self/status | cut -f2) $(cat); echo oh >&2`
	i := runScript(t, 3, script, "--tag-output")
	i.Stdin = strings.NewReader("input")
	stdout, stderr := i.expect(t, 0)
	masks, remark := divide(cpus, 3)
	require.ElementsMatch(t, []string{
		"[0] 0/3 " + machine.FormatList(masks[0]) + " input\n",
		"[1] 1/3 " + machine.FormatList(masks[1]) + "\n",
		"[2] 2/3 " + machine.FormatList(masks[2]) + "\n",
	}, slices.Collect(strings.Lines(stdout)))
	require.Contains(t, stderr, "[2] oh\n")
	require.Contains(t, stderr, remark)

	stdout, _ = runScript(t, 2, script, "--no-bind").expect(t, 0)
	require.Contains(t, stdout, "1/2 "+machine.FormatList(machine.IDs(cpus))+"\n")
}

func TestLocality0ReadsTheTerminal(t *testing.T) {
	t.Parallel()
	keyboard, terminal, err := pty.Open()
	require.NoError(t, err)
	defer keyboard.Close()
	defer terminal.Close()
	i := runScript(t, 2, "cat")
	i.Stdin, i.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	_, err = keyboard.WriteString("typed\n\x04")
	require.NoError(t, err)
	stdout, _ := i.expect(t, 0)
	require.Equal(t, "typed\n", stdout)
}

func TestTheJobOutlivesALocalityOtherThan0(t *testing.T) {
	t.Parallel()
	i := runScript(t, 2, `if [ $r = 1 ]; then note one $$; kill -9 $$; fi
		await one; while kill -0 $(cat one) 2>/dev/null; do sleep 0.02; done; sleep 0.1; echo survived`, "--grace=0s")
	stdout, stderr := i.expect(t, 0)
	require.Equal(t, "survived\n", stdout)
	require.Contains(t, stderr, "locality 1 was ended by a signal (killed)")
}

func TestAFailureOfLocality0EndsTheJob(t *testing.T) {
	t.Parallel()
	i := runScript(t, 2, `if [ $r = 0 ]; then await one; exit 7; fi; sleep 600 & note one $!; wait`, "--grace=10ms")
	_, stderr := i.expect(t, 7)
	require.Contains(t, stderr, "locality 0 exited with status 7")
	requireGone(t, i.noted(t, "one"))
}

func TestLocalitiesMayFinishAfterLocality0(t *testing.T) {
	t.Parallel()
	stdout, _ := runScript(t, 2, `if [ $r = 0 ]; then note zero $$; exit; fi
		await zero; while kill -0 $(cat zero) 2>/dev/null; do sleep 0.02; done; sleep 0.1; echo late`, "--grace=0s").expect(t, 0)
	require.Equal(t, "late\n", stdout)
}

func TestAStoppedLocalityIsKilledOnceTheOthersHaveEnded(t *testing.T) {
	t.Parallel()
	for rank, status := range []int{128 + int(syscall.SIGKILL), 0} {
		// The one that stops is a grandchild, as under go run.
		i := runScript(t, 2, fmt.Sprintf(`if [ $r = %d ]; then sleep 600 & note stopped $!; kill -STOP $!; wait; fi; exit $r`, rank))
		_, stderr := i.expect(t, status)
		require.Contains(t, stderr, "since it is stopped")
		requireGone(t, i.noted(t, "stopped"))
	}
}

func TestSignalsReachEveryLocality(t *testing.T) {
	t.Parallel()
	i := runScript(t, 2, `trap 'note usr$r $$' USR1; trap 'echo ended $r; exit' TERM
		note pid$r $$; while :; do sleep 600 & wait; done`, "--grace=1h")
	require.NoError(t, i.Start())
	pids := []int{i.noted(t, "pid0"), i.noted(t, "pid1")}
	require.NoError(t, i.Process.Signal(syscall.SIGUSR1))
	require.Equal(t, pids, []int{i.noted(t, "usr0"), i.noted(t, "usr1")})
	require.NoError(t, i.Process.Signal(syscall.SIGTERM))
	stdout, _ := i.expect(t, 128+int(syscall.SIGTERM))
	require.ElementsMatch(t, []string{"ended 0\n", "ended 1\n"}, slices.Collect(strings.Lines(stdout)))
}

func TestCtrlZSuspendsTheJobAndASecondSignalKillsIt(t *testing.T) {
	t.Parallel()
	i := runScript(t, 1, `trap '' TERM QUIT; note pid $$; exec sleep 600`, "--grace=1h")
	require.NoError(t, i.Start())
	pid := i.noted(t, "pid")
	testenv.Await(t, "the shell has made way", func() bool { return contentOf(t, fmt.Sprintf("/proc/%d/comm", pid)) == "sleep\n" })
	require.NoError(t, i.Process.Signal(syscall.SIGTSTP))
	awaitState(t, pid, "T")
	awaitState(t, i.Process.Pid, "T")
	require.NoError(t, i.Process.Signal(syscall.SIGCONT))
	awaitState(t, pid, "S")

	require.NoError(t, i.Process.Signal(syscall.SIGQUIT))
	require.NoError(t, i.Process.Signal(syscall.SIGTERM))
	require.Error(t, i.Wait())
	require.Contains(t, i.stderr.String(), "stopped by a signal")
	requireGone(t, pid)
}

func TestNothingOutlivesARunThatIsKilled(t *testing.T) {
	t.Parallel()
	// Locality 1 starts only when run has told its keeper of locality 0.
	i := runScript(t, 2, `if [ $r = 0 ]; then trap '' HUP; sleep 600 & note running $!; sleep 600 & kill -STOP $!; note stopped $!; wait; fi
		note one $$; exec sleep 600`)
	require.NoError(t, i.Start())
	pids := []int{i.noted(t, "running"), i.noted(t, "stopped"), i.noted(t, "one")}
	require.NoError(t, i.Process.Kill())
	i.expect(t, -1)
	for _, pid := range pids {
		awaitState(t, pid, "ZX")
	}
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, r.Close())
	i := runScript(t, 2, "exec yes")
	i.Stdout = w
	i.expect(t, 128+int(syscall.SIGPIPE))

	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	require.NoError(t, err)
	defer full.Close()
	i = runScript(t, 1, "echo result")
	i.Stdout = full
	_, stderr := i.expect(t, statusFailed)
	require.Contains(t, stderr, "no space left")
}
