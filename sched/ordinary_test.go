package sched_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func awaitGone(t *testing.T, path string) {
	t.Helper()
	testenv.Await(t, path+" is gone", func() bool { _, err := os.Stat(path); return err != nil })
}

func TestATaskMayWaitForAQueuedOneInAnyWay(t *testing.T) {
	for name, wait := range map[string]func(t *testing.T, spawn func(func())){
		"in an iterator": func(_ *testing.T, spawn func(func())) {
			done := make(chan struct{})
			spawn(func() { close(done) })
			next, stop := iter.Pull(func(func(int) bool) { <-done })
			defer stop()
			next()
		},
		"in the kernel": func(t *testing.T, spawn func(func())) {
			r, w, err := os.Pipe()
			assert.NoError(t, err)
			defer r.Close()
			r.Fd() // which makes reads block their thread
			spawn(func() { assert.NoError(t, w.Close()) })
			_, _ = r.Read(make([]byte, 1))
		},
		"by spinning": func(_ *testing.T, spawn func(func())) {
			var done atomic.Bool
			spawn(func() { done.Store(true) })
			holdUntil(done.Load)
		},
	} {
		t.Run(name, func(t *testing.T) {
			rt := open(t, 1, sched.Bind(sched.BindAuto))
			run(t, rt, func(task *sched.Task) {
				wait(t, func(f func()) { task.Apply(func(*sched.Task) { f() }) })
				assert.Equal(t, -1, task.Worker())
				assert.Equal(t, 55, fib(task, 10), "it can still fork")
				tree(task, 2)
			})
			require.GreaterOrEqual(t, total(t, rt.Snapshot(), "count/spares"), int64(1))
		})
	}
}

func TestADetachedTaskKeepsItsPlaceUnderACap(t *testing.T) {
	rt := open(t, 2, sched.Classes(sched.Class{Name: "capped", MaxConcurrent: 3}))
	var inside atomic.Int64
	release := make(chan struct{})
	var later lock.Event
	var all sync.WaitGroup
	all.Add(20)
	end := begin(t, rt, func(task *sched.Task) {
		applyMany(task.In("capped"), 20, func(task *sched.Task) {
			for range 2 {
				assert.LessOrEqual(t, inside.Add(1), int64(3))
				<-release
				inside.Add(-1)
				assert.NoError(t, later.Wait(task.Context()))
				sched.Yield()
			}
			all.Done()
			assert.NoError(t, sched.Blocking(task.Context(), func() error { all.Wait(); return nil }))
		})
	})
	testenv.Await(t, "the class is full", func() bool { return inside.Load() == 3 })
	close(release)
	awaitSuspended(t, rt, 20)
	later.Set()
	end()
}

func TestHalvesThatBlockAreNoMoreThanTwiceTheWorkers(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		var inside atomic.Int64
		release := make(chan struct{})
		end := begin(t, rt, func(task *sched.Task) {
			sched.ForkEach(task, make([]int, 200), func(*sched.Task, int) {
				assert.LessOrEqual(t, inside.Add(1), int64(2*workers))
				<-release
				inside.Add(-1)
			})
		})
		for range 200 {
			testenv.Await(t, "one is blocked", func() bool { return inside.Load() > 0 })
			release <- struct{}{}
		}
		end()
	})
}

func TestForkRangeKeepsTheOrder(t *testing.T) {
	const alphabet = "abcdefghijklmnopqrstuvwxyz"
	letter := func(_ *sched.Task, s string, i int) string { runtime.Gosched(); return s[i : i+1] }
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		run(t, rt, func(task *sched.Task) {
			assert.Equal(t, workers, task.Workers())
			for n := range len(alphabet) + 1 {
				assert.Equal(t, alphabet[:n], sched.ForkRange(task, n, letter, alphabet, func(a, b string) string { return a + b }))
			}
		})
	})
}

func TestAFutureCanStandInASelect(t *testing.T) {
	var p sched.Promise[int]
	done := p.Future().Done()
	select {
	case <-done:
		t.Fatal("it is not resolved")
	default:
	}
	go p.Fulfil(7, nil)
	<-done
	require.True(t, p.Future().Ready())
	<-p.Future().Done()
}

func TestSubmitKeepsItsContextsValuesButNotItsEnd(t *testing.T) {
	type key struct{}
	rt := open(t, 1)
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "kept"))
	release := occupy(t, rt, 1)
	require.NoError(t, rt.Submit(ctx, func(task *sched.Task) {
		task.Named("child").Apply(func(task *sched.Task) {
			assert.Equal(t, "kept", task.Context().Value(key{}))
			assert.NoError(t, task.Context().Err())
		})
	}))
	cancel()
	release()
	require.NoError(t, rt.Close())
	require.EqualValues(t, 1, total(t, rt.Snapshot(), "count/cumulative@child"))
}

func TestWorkInheritsProfilerLabels(t *testing.T) {
	if goruntime.Prepare(); !goruntime.ReadsLabels {
		t.Skip("this build has only the labels of contexts")
	}
	rt := open(t, 2)
	for name, both := range twoAtOnce {
		var one sync.Mutex
		attend := overlapping()
		run(t, rt, func(task *sched.Task) {
			tree(task, 3) // so that the fast path is open
			pprof.Do(task.Context(), pprof.Labels("way", name), func(context.Context) {
				task.Fail(both(task, func(i int) {
					attend(i)
					one.Lock()
					defer one.Unlock()
					assert.Equal(t, map[string][]string{"way": {name}}, ownLabels(t))
				}))
			})
		})
	}
}

// The two writes never overlap, and one worker runs both.
func TestTheRaceDetectorFindsARaceBetweenTasksInTurn(t *testing.T) {
	if !testenv.Race() {
		t.Skip("needs -race")
	}
	for _, name := range []string{"Run", "Fork", "Join", "For", "Range", "Map", "Group"} {
		t.Run(name, func(t *testing.T) {
			outcome := testenv.NewChild(t, func() {
				var p parcel
				run(t, open(t, 1, sched.Bind(sched.BindAuto)), func(task *sched.Task) {
					task.Fail(twoAtOnce[name](task, func(int) { p.fill() }))
				})
			}).Outcome(t)
			require.Contains(t, outcome.Stderr, "Found 1 data race")
			require.Contains(t, outcome.Stderr, "(*parcel).fill")
		})
	}
}

func TestTheStuckReportSeesCyclesThroughWhenAllAndALimit(t *testing.T) {
	rt := open(t, 2)
	var escape sched.Promise[int]
	var made lock.Event
	end := begin(t, rt, func(task *sched.Task) {
		var self *sched.Future[int]
		self = sched.Async(task, func(task *sched.Task) (int, error) {
			assert.NoError(t, made.Wait(task.Context()))
			_, err := sched.WhenAll(self, escape.Future()).Get(task.Context())
			return 0, err
		})
		made.Set()
	})
	awaitCycle := func(where string) {
		testenv.Await(t, "the report has the cycle", func() bool {
			return regexp.MustCompile(`A cycle of 1 task.*\n.*waiting in ` + where + ` at ordinary_test.go:`).MatchString(rt.Waits())
		})
	}
	awaitCycle("sched.Future.Get")
	escape.Fulfil(0, errFirst)
	end()

	child := testenv.NewChild(t, func() {
		g, _ := par.WithContext(sched.WithRuntime(context.Background(), open(t, 1, sched.StuckAfter(time.Millisecond))))
		g.SetLimit(1)
		g.Go(func() error { g.Go(func() error { return nil }); return nil })
		time.Sleep(time.Hour)
	})
	child.AwaitStderr(t, "waiting in par.Group.Go at ordinary_test.go:")
	require.NoError(t, child.Process.Kill())
	require.Contains(t, child.Outcome(t).Stderr, "A cycle of 1 task")
}

func TestAPanicThatACallerRecoversDoesNotEndMain(t *testing.T) {
	t.Parallel() // it waits for the alarm
	child := testenv.NewChild(t, mainOf(func(*sched.Task) error {
		served := make(chan any)
		go func() { // as net/http's handler is
			defer func() { served <- recover() }()
			var both sync.WaitGroup
			both.Add(2)
			_ = par.For(context.Background(), 2, func(i int) {
				both.Done()
				if both.Wait(); i == 0 {
					panic("bad request")
				}
				_, _ = os.Stdin.Read(make([]byte, 1))
			})
		}()
		fmt.Printf("recovered %T\n", <-served)
		return nil
	}), "--threads=2")
	stdin := must(child.StdinPipe())
	child.AwaitStderr(t, "bad request")
	require.NoError(t, stdin.Close())
	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.Contains(t, got.Stdout, "PanicError")
}
