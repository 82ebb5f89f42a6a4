package sched_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

var allowedList = regexp.MustCompile(`Cpus_allowed_list:\s*(\S+)`)

// cpusOf returns a thread's mask as the kernel prints it, or "" if it has ended.
func cpusOf(tid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/status", tid))
	if match := allowedList.FindSubmatch(status); match != nil {
		return string(match[1])
	}
	return ""
}

// pinnedThreads returns the threads whose mask is not the process's.
func pinnedThreads(t *testing.T) map[int]string {
	t.Helper()
	threads, err := filepath.Glob("/proc/self/task/*")
	require.NoError(t, err)
	pinned := map[int]string{}
	for _, thread := range threads {
		tid, err := strconv.Atoi(filepath.Base(thread))
		require.NoError(t, err)
		if cpus := cpusOf(tid); cpus != "" && cpus != cpusOf(os.Getpid()) {
			pinned[tid] = cpus
		}
	}
	return pinned
}

// threadsOf returns the thread of each worker, as a task on it sees it.
func threadsOf(t *testing.T, rt *sched.Runtime, workers int) []int {
	tids := make([]int, workers)
	attend := meeting(workers)
	run(t, rt, func(task *sched.Task) {
		for range workers {
			task.Apply(func(task *sched.Task) {
				tids[task.Worker()] = unix.Gettid()
				attend()
			})
		}
	})
	return tids
}

func TestWorkersArePinnedToTheCPUReported(t *testing.T) {
	needPinning(t)
	needParallelism(t)
	processMask := cpusOf(os.Getpid())
	for _, workers := range []int{1, 2, 8} {
		rt := open(t, workers)
		masks := make([]string, workers)
		for w := range masks {
			masks[w] = fmt.Sprint(testenv.Value(t, rt.Snapshot(), ofWorker(w, "bind/cpu")))
		}

		// Switching, Goexit and collections must not move a worker or spread its mask.
		require.ErrorContains(t, rt.Run(context.Background(), func(task *sched.Task) error {
			for i := range 2000 {
				task.Apply(func(task *sched.Task) {
					var event lock.Event
					go event.Set()
					assert.NoError(t, event.Wait(context.Background()))
					if w := task.Worker(); w >= 0 {
						// A worker that goes on without a blocked task gives that its mask back.
						if mask := cpusOf(unix.Gettid()); task.Worker() == w {
							assert.Equal(t, masks[w], mask)
						}
					}
					if i%500 == 0 {
						runtime.GC()
						runtime.Goexit()
					}
				})
			}
			return nil
		}), "Goexit")

		want := map[int]string{}
		for w, tid := range threadsOf(t, rt, workers) {
			want[tid] = fmt.Sprint(testenv.Value(t, rt.Snapshot(), ofWorker(w, "bind/cpu")))
		}
		require.Len(t, want, workers)
		require.Equal(t, want, pinnedThreads(t))
		require.Equal(t, processMask, cpusOf(os.Getpid()))
		if workers > 1 {
			require.NotEqual(t, masks[0], masks[1])
		}
		require.NoError(t, rt.Close())
		require.Empty(t, pinnedThreads(t))
	}
}

func TestARuntimeMadeInAPinnedTaskSeesTheWholeMask(t *testing.T) {
	needPinning(t)
	needParallelism(t)
	run(t, open(t, 1), func(*sched.Task) {
		inner := open(t, 2)
		cpus, err := inner.Snapshot().Select("/threads/bind/cpu")
		if assert.NoError(t, err) {
			assert.NotEqual(t, cpus[0].Value, cpus[1].Value)
		}
		assert.NoError(t, inner.Close())
	})
}

func TestBindNonePinsNothingAndHasNoThreadTimes(t *testing.T) {
	rt := open(t, 2, sched.Bind(sched.BindNone))
	defer occupy(t, rt, 2)()
	require.Empty(t, pinnedThreads(t))
	_, err := rt.Snapshot().Value("/threads/time/cpu-user")
	require.ErrorIs(t, err, counters.ErrUnavailable)
	require.ErrorContains(t, err, "binding is none")
}

func TestCPUTimeIsTheThreadsOwn(t *testing.T) {
	needPinning(t)
	threadTime := func() time.Duration {
		var now unix.Timespec
		assert.NoError(t, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
		return time.Duration(now.Nano())
	}
	rt := open(t, 1)
	const burned = 30 * time.Millisecond
	run(t, rt, func(*sched.Task) {
		for start := threadTime(); threadTime()-start < burned; {
			testenv.Burn(100 * time.Microsecond)
		}
		time.Sleep(3 * burned)
	})
	require.NoError(t, rt.Close())
	s := rt.Snapshot()
	requireBetween(t, burned, total(t, s, "time/cpu-user")+total(t, s, "time/cpu-system"), 2*burned)
}

func TestWorkersStayInsideTheProcessMask(t *testing.T) {
	child := testenv.NewChild(t, func() {
		sched.Main(func(*sched.Task) error { fmt.Println("in a task:", cpusOf(unix.Gettid())); return nil })
	}, "--threads=2", "--bind=balanced", "--print-bind")
	needPinning(t)
	needParallelism(t)
	allowed, err := machine.Allowed()
	require.NoError(t, err)
	last := allowed[len(allowed)-1]
	started := make(chan error)
	var done sync.WaitGroup
	done.Add(1)
	defer done.Wait()
	machine.Go([]int{last}, func(*machine.Thread, error) (endThread bool) { started <- child.Start(); return false }, done.Done) // it inherits the mask
	require.NoError(t, <-started)
	got := child.Outcome(t)
	require.Equal(t, fmt.Sprintf("worker-thread#0: CPU %d\nworker-thread#1: CPU %[1]d\nin a task: %[1]d\n", last), got.Stdout)
	require.Equal(t, fmt.Sprintf("spindle: warning: workers 0-1 share core 0 (CPU %d)\n", last), got.Stderr)
}

// needAutoPinning returns the process's CPUs, unless a quota holds BindAuto back.
func needAutoPinning(t *testing.T) []int {
	needPinning(t)
	needParallelism(t)
	host := machine.Host()
	if host.Quota > 0 && 2*host.Quota <= float64(len(host.CPUs)) {
		t.Skip("needs a quota near the number of CPUs, or none")
	}
	return machine.IDs(host.CPUs)
}

func TestAutoSaysWhyItLeavesWorkersUnpinned(t *testing.T) {
	cpus, auto := needAutoPinning(t), sched.Bind(sched.BindAuto)
	alone := sched.Setting("binder-affinity-cooperate", "false") // other packages' tests may be running
	requireUnpinned := func(rt *sched.Runtime, reason string) {
		_, err := rt.Snapshot().Value("/threads/time/cpu-user")
		require.ErrorContains(t, err, reason)
		require.NoError(t, rt.Close())
	}
	requireUnpinned(open(t, len(cpus)+1, auto), "more workers")
	for range 2 { // Close gives the CPUs back
		first, second := open(t, len(cpus)-1, auto, alone), open(t, 1, auto, alone)
		require.Empty(t, pinnedThreads(t), "they have done no work, and a test program can start processes")
		requireUnpinned(open(t, 1, auto), "another runtime")
		require.NoError(t, errors.Join(first.Close(), second.Close()))
	}
}

// Two serial phases must not take turns on one CPU while the rest idle.
func TestAProgramThatFindsEveryCPUTakenMayMove(t *testing.T) {
	child := testenv.NewChild(t, func() {
		sched.Main(func(*sched.Task) error { return nil })
	}, "--threads=1", "--print-bind")
	cpus := needAutoPinning(t)
	needBoard(t)
	open(t, len(cpus))
	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.Contains(t, got.Stderr, "these workers may move: 0\n")
}

func TestAListGivesTheWorkersAndTheirCPUs(t *testing.T) {
	cpus := needAutoPinning(t)
	t.Setenv("SPINDLE_BIND", fmt.Sprintf("%d,%d,%[2]d", cpus[1], cpus[0]))
	rt, err := sched.New()
	require.NoError(t, err)
	for w, tid := range threadsOf(t, rt, 3) {
		assert.Equal(t, strconv.Itoa([]int{cpus[1], cpus[0], cpus[0]}[w]), cpusOf(tid))
	}
	require.NoError(t, rt.Close())

	_, err = sched.New(sched.Bind("8191"))
	require.ErrorContains(t, err, "CPU 8191 is outside the process's mask; the allowed CPUs are "+cpusOf(os.Getpid()))
}

func TestAWorkerWithSeveralCPUsNamesNoneOfThem(t *testing.T) {
	needAutoPinning(t)
	rt := open(t, 1, sched.Bind("thread:0=pu:0-1"))
	assert.Equal(t, machine.FormatList(machine.IDs(machine.Host().CPUs[:2])), cpusOf(threadsOf(t, rt, 1)[0]))
	_, err := rt.Snapshot().Value("/threads/time/cpu-user")
	require.NoError(t, err)
	_, err = rt.Snapshot().Value(ofWorker(0, "bind/cpu"))
	require.ErrorContains(t, err, "bound to several CPUs")
}

// answerPinning makes sched_setaffinity do nothing in this process and return
// errno, as a sandbox may.
func answerPinning(t *testing.T, errno syscall.Errno) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SCHED_SETAFFINITY, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread() // both calls must come from one thread
	require.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, failed := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}))); failed != 0 {
		os.Exit(noSeccomp)
	}
	runtime.UnlockOSThread()
}

const noSeccomp = 77

func TestRefusedPinningRunsUnpinnedAndSaysSo(t *testing.T) {
	for reason, errno := range map[string]syscall.Errno{"operation not permitted": unix.EPERM, "ignored the request": 0} {
		t.Run(reason, func(t *testing.T) {
			child := testenv.NewChild(t, func() {
				answerPinning(t, errno)
				sched.Main(func(task *sched.Task) error { tree(task, 3); return nil })
			}, "--threads=2", "--bind=balanced", "--print-counter=/threads{locality#0/total/total}/count/cumulative")
			needPinning(t)
			needParallelism(t)
			got := child.Outcome(t)
			if got.Status == noSeccomp {
				t.Skip("needs seccomp")
			}
			require.Zero(t, got.Status, got.Stderr)
			require.Regexp(t, `^spindle: running unpinned: .*`+reason+`.*\n$`, got.Stderr)
			require.Regexp(t, `,15\n$`, got.Stdout)
		})
	}
}
