package sched_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

const (
	stuckSoon   = 5 * time.Millisecond
	stuckNotice = "spindle: tasks seem stuck"
)

// abba has two tasks take two locks in opposite orders.
func abba(t *sched.Task, a, b sync.Locker) {
	both := lock.NewBarrier(2)
	for _, order := range [][2]sync.Locker{{a, b}, {b, a}} {
		t.Named("mover").Apply(func(t *sched.Task) {
			order[0].Lock()
			_ = both.Wait(t.Context())
			order[1].Lock()
		})
	}
}

// stackDumps counts the stops of the world that are not the collector's.
func stackDumps() (n uint64) {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(sample)
	for _, count := range sample[0].Value.Float64Histogram().Counts {
		n += count
	}
	return n
}

func awaitStackDump(before uint64) {
	for stackDumps() == before {
		time.Sleep(time.Millisecond)
	}
}

func TestStuckTasksAreReportedOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		root func(*sched.Task, *lock.Mutex)
		want string
	}{
		"two mutexes": {
			func(t *sched.Task, m *lock.Mutex) { abba(t, m, lock.NewMutex("\x1b[2J\n")) },
			`(?s)A cycle of 2 tasks.*held by a task "mover" waiting for mutex "\\x1b\[2J\\n" at stuck_test.go:\d+`,
		},
		"unnamed mutexes": {
			func(t *sched.Task, _ *lock.Mutex) { abba(t, new(lock.Mutex), new(lock.Mutex)) },
			`2 tasks "mover" waiting for mutex "stuck_test.go:\d+" at .*\n  the holder is unknown`,
		},
		"unnamed mutexes, and a goroutine that ends late": {func(t *sched.Task, _ *lock.Mutex) {
			go awaitStackDump(stackDumps())
			abba(t, new(lock.Mutex), new(lock.Mutex))
		}, `2 tasks "mover" waiting for mutex`},
		"no worker goes idle": {func(t *sched.Task, m *lock.Mutex) {
			m.Lock()
			t.Apply(func(*sched.Task) { select {} })
			m.Lock()
		}, `A cycle of 1 task,`},
		"holder that ends late in another runtime": {func(t *sched.Task, m *lock.Mutex) {
			var held lock.Event
			_ = must(sched.New(sched.Workers(1), sched.Bind(sched.BindNone), sched.StuckAfter(0))).Apply(func(t *sched.Task) {
				m.Lock()
				held.Set()
				_ = sched.Sleep(t.Context(), 10*stuckSoon) // mostly long enough for the watch to rest
			})
			_ = held.Wait(t.Context())
			m.Lock()
		}, `held by a task that has ended`},
		"ended holder": {
			func(t *sched.Task, m *lock.Mutex) { m.Lock(); t.Named("late").Apply(func(*sched.Task) { m.Lock() }) },
			`1 task "late" waiting for mutex "m" at stuck_test.go:\d+, for .*\n  held by a task that has ended; it locked at stuck_test.go:\d+`,
		},
		"future": {func(t *sched.Task, m *lock.Mutex) {
			m.Lock()
			_, _ = sched.Async(t.Named("body"), func(*sched.Task) (int, error) { m.Lock(); return 0, nil }).Get(t.Context())
		}, `(?s)A cycle of 2 tasks.*in sched.Future.Get at stuck_test.go`},
		"fork": {func(t *sched.Task, m *lock.Mutex) {
			var stolen lock.Event
			m.Lock()
			sched.Join(t, func(t *sched.Task) { _ = stolen.Wait(t.Context()) }, func(*sched.Task) { stolen.Set(); m.Lock() })
		}, `(?s)A cycle of 2 tasks.*in sched.Join at stuck_test.go`},
		"nested Run": {func(t *sched.Task, m *lock.Mutex) {
			m.Lock()
			_ = sched.Run(t.Context(), func(*sched.Task) error { m.Lock(); return nil })
		}, `(?s)A cycle of 2 tasks.*in sched.Run at stuck_test.go`},
		"upgrade": {func(*sched.Task, *lock.Mutex) {
			var rw lock.RWMutex
			rw.SetName("table")
			rw.RLock()
			rw.Lock()
		}, `(?s)A cycle of 1 task,.*waiting for RWMutex "table"`},
		"bound to its thread": {func(_ *sched.Task, m *lock.Mutex) {
			runtime.LockOSThread()
			for range 2 {
				m.Lock()
			}
		}, `A cycle of 1 task,`},
	} {
		t.Run(name, func(t *testing.T) {
			child := testenv.NewChild(t, func() {
				time.AfterFunc(testenv.Patience, func() { os.Exit(3) })
				sched.Main(func(t *sched.Task) error { tc.root(t, lock.NewMutex("m")); return nil })
			}, "--threads=1", "--stuck-after="+stuckSoon.String())
			child.AwaitStderr(t, stuckNotice)
			time.Sleep(10 * stuckSoon)
			require.NoError(t, child.Process.Kill())
			got := child.Outcome(t).Stderr
			require.Regexp(t, tc.want, got)
			require.Equal(t, 1, strings.Count(got, stuckNotice), got)
			require.NotContains(t, got, "\x1b")
		})
	}
}

func TestWaitsForTheOutsideAreNotReported(t *testing.T) {
	const long = 20 * stuckSoon
	got := testenv.NewChild(t, func() {
		sched.Main(func(t *sched.Task) error {
			ctx := t.Context()
			for _, outside := range []func(){
				func() { _ = sched.Sleep(ctx, long) },
				func() { _ = sched.Blocking(ctx, func() error { time.Sleep(long); return nil }) },
				func() { var e lock.Event; time.AfterFunc(long, e.Set); _ = e.Wait(ctx) },
				func() {
					var m lock.Mutex
					m.Lock()
					go func() { time.Sleep(long); m.Unlock() }()
					m.Lock()
				},
				func() {
					limited, cancel := context.WithTimeout(ctx, long)
					defer cancel()
					m := lock.NewMutex("own")
					m.Lock()
					_ = m.LockContext(limited)
				},
			} {
				m := lock.NewMutex("m")
				m.Lock()
				t.Apply(func(*sched.Task) { m.Lock() })
				outside()
				m.Unlock()
			}
			return nil
		})
	}, "--bind=none", "--stuck-after="+stuckSoon.String()).Outcome(t)
	require.Equal(t, testenv.Outcome{}, got)
}

func TestWaitsGroupsTasksAndShowsBlockedOnes(t *testing.T) {
	rt := open(t, 2)
	require.Equal(t, "No task is waiting or running.\n", rt.Waits())
	const crowd = 1000
	var start lock.Event
	start.SetName("start")
	m, gate := lock.NewMutex("outer"), make(chan struct{})
	m.Lock()
	_, file, line, _ := runtime.Caller(0)
	end := begin(t, rt, func(t *sched.Task) {
		t.Named("raw").Apply(func(*sched.Task) { <-gate })
		t.Apply(func(*sched.Task) { m.Lock() })
		for range crowd {
			t.Named("crowd").Apply(func(t *sched.Task) { _ = start.Wait(t.Context()) })
		}
	})
	want := regexp.MustCompile(fmt.Sprintf(`^1 task waiting for mutex "outer" at %[1]s:%[2]d, for \S+
  held by a goroutine that is no task; it locked at %[1]s:\d+
1000 tasks "crowd" waiting in lock.Event.Wait "start" at %[1]s:%[3]d, for \S+ at most
1 task "raw" blocking a worker \(chan receive\) at %[1]s:%[4]d
$`, filepath.Base(file), line+3, line+5, line+2))
	awaitSuspended(t, rt, crowd+1)
	testenv.Await(t, "the report is "+want.String(), func() bool { return want.MatchString(rt.Waits()) })
	close(gate)
	m.Unlock()
	start.Set()
	_ = rt.Waits() // beside tasks that go on, for the race detector
	end()
}

func TestStuckTasksAreReportedHoweverWorkersIdle(t *testing.T) {
	for _, mode := range []string{"spin", "sleep"} {
		t.Run(mode, func(t *testing.T) {
			child := testenv.NewChild(t, func() {
				time.AfterFunc(testenv.Patience, func() { os.Exit(3) })
				sched.Main(func(t *sched.Task) error { abba(t, new(lock.Mutex), new(lock.Mutex)); return nil })
			}, "--threads=1", "--idle="+mode, "--stuck-after="+stuckSoon.String())
			child.AwaitStderr(t, stuckNotice)
			require.NoError(t, child.Process.Kill())
			child.Outcome(t)
		})
	}
}
