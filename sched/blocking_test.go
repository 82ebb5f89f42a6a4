package sched_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func applyMany(task *sched.Task, n int, f func(*sched.Task)) {
	for range n {
		task.Apply(f)
	}
}

func respawnUntil(task *sched.Task, stop *atomic.Bool) {
	if !stop.Load() {
		sched.Apply(task, respawnUntil, stop)
	}
}

func TestTasksThatBlockTheirWorkersFinish(t *testing.T) {
	inParallel := func(task *sched.Task) {
		assert.NoError(t, sched.Run(task.Context(), func(task *sched.Task) error {
			applyMany(task, 4, func(task *sched.Task) { assert.NoError(t, sched.Sleep(task.Context(), 100*time.Microsecond)) })
			return nil
		}))
	}
	for name, tc := range map[string]struct {
		root  func(*sched.Task)
		tasks int64 // besides the root; -1 if it varies
	}{
		"meeting over an unbuffered channel": {func(task *sched.Task) {
			channel := make(chan int)
			applyMany(task, 20, func(*sched.Task) { channel <- 1 })
			applyMany(task, 20, func(*sched.Task) { <-channel })
		}, 40},
		"waiting on a sync.WaitGroup": {func(task *sched.Task) {
			var children sync.WaitGroup
			children.Add(20)
			applyMany(task, 20, func(task *sched.Task) { tree(task, 2); children.Done() })
			children.Wait()
		}, 140},
		"all at one barrier": {func(task *sched.Task) {
			var barrier sync.WaitGroup
			barrier.Add(300)
			applyMany(task, 300, func(*sched.Task) { barrier.Done(); barrier.Wait() })
		}, 300},
		"a sync.Mutex across parallel work": {func(task *sched.Task) {
			var mu sync.Mutex
			applyMany(task, 20, func(task *sched.Task) { mu.Lock(); defer mu.Unlock(); inParallel(task) })
		}, 120},
		"a sync.Once across parallel work": {func(task *sched.Task) {
			var once sync.Once
			applyMany(task, 50, func(task *sched.Task) { once.Do(func() { inParallel(task) }) })
		}, 55},
		"behind a task that respawns for ever": {func(task *sched.Task) {
			var stop atomic.Bool
			released := make(chan struct{})
			task.Apply(func(task *sched.Task) { respawnUntil(task, &stop) })
			task.Apply(func(*sched.Task) { close(released) })
			<-released
			stop.Store(true)
		}, -1},
		"left behind by a task that goes on": {func(task *sched.Task) {
			var stop atomic.Bool
			released := make(chan struct{})
			task.Apply(func(task *sched.Task) {
				task.Apply(func(*sched.Task) { stop.Store(true) })
				close(released)
				testenv.Burn(30 * time.Millisecond)
			})
			<-released
			respawnUntil(task, &stop)
		}, -1},
		"waiting under a thread lock": {func(task *sched.Task) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			inParallel(task)
		}, 5},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
				run(t, rt, tc.root)
				s := rt.Snapshot()
				if tc.tasks >= 0 {
					require.Equal(t, tc.tasks+1, total(t, s, "count/cumulative"))
				}
				requireRowsAddUp(t, s, workers)
			})
		})
	}
}

func TestAnyNumberOfTasksMayBeBlocked(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		tasks := max(testenv.Tasks(3000), 300)
		goroutines, threads := testenv.Goroutines(), pprof.Lookup("threadcreate").Count()
		var all sync.WaitGroup
		all.Add(tasks)
		run(t, rt, func(task *sched.Task) {
			applyMany(task.Named("blocks"), tasks, func(*sched.Task) { all.Done(); all.Wait() })
		})
		s := rt.Snapshot()
		require.EqualValues(t, tasks, total(t, s, "count/cumulative@blocks"))
		require.GreaterOrEqual(t, testenv.Value(t, s, "/threads{locality#0/external/total}/count/cumulative"), int64(tasks-workers))
		require.Less(t, pprof.Lookup("threadcreate").Count(), threads+threadsFor(workers))
		requireRowsAddUp(t, s, workers)
		testenv.Await(t, "their goroutines have ended", func() bool { return testenv.Goroutines() <= goroutines+workers+2 })
	})
}

func TestBlockingAndSleepFreeTheWorker(t *testing.T) {
	pinnedOrNot(t, 1, func(t *testing.T, rt *sched.Runtime) {
		release := make(chan struct{})
		ctx, cancel := context.WithCancel(context.Background())
		end := begin(t, rt, func(task *sched.Task) {
			applyMany(task, 10, func(task *sched.Task) {
				assert.Same(t, errFirst, sched.Blocking(ctx, func() error {
					assert.Equal(t, -1, task.Worker())
					<-release
					return errFirst
				}))
			})
			applyMany(task, 10, func(*sched.Task) { assert.ErrorIs(t, sched.Sleep(ctx, time.Hour), context.Canceled) })
		})
		awaitSuspended(t, rt, 20)
		cancel()
		awaitSuspended(t, rt, 10)
		close(release)
		end()
		run(t, rt, func(task *sched.Task) {
			start := time.Now()
			assert.NoError(t, sched.Sleep(task.Context(), 5*time.Millisecond))
			assert.GreaterOrEqual(t, time.Since(start), 5*time.Millisecond)
			assert.ErrorIs(t, sched.Blocking(ctx, func() error { return errFirst }), context.Canceled)
		})
		err := rt.Run(context.Background(), func(task *sched.Task) error {
			return sched.Blocking(task.Context(), func() error { explode(task); return nil })
		})
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.ErrorContains(t, err, "sched_test.explode")
	})
}

func TestYieldingTasksTakeTurns(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var turn atomic.Int32
		run(t, rt, func(task *sched.Task) {
			for i := range int32(20) {
				task.Apply(func(*sched.Task) {
					for !turn.CompareAndSwap(i, i+1) {
						sched.Yield()
					}
				})
			}
		})
		require.EqualValues(t, 20, turn.Load())
	})
}

func TestYieldRunsTheQueuedTaskFirst(t *testing.T) {
	run(t, open(t, 1), func(task *sched.Task) {
		for range 10 {
			ran := false
			task.Apply(func(*sched.Task) { ran = true })
			testenv.Burn(time.Millisecond) // so that a turn is due
			sched.Yield()
			assert.True(t, ran)
		}
	})
}

func TestAThreadLockLeftBehindReachesNoOtherTask(t *testing.T) {
	pinnedOrNot(t, 1, func(t *testing.T, rt *sched.Runtime) {
		run(t, rt, func(*sched.Task) { runtime.LockOSThread() })
		run(t, rt, func(task *sched.Task) {
			assert.NoError(t, sched.Run(task.Context(), func(*sched.Task) error { return nil }))
			assert.Equal(t, 0, task.Worker(), "it could be suspended")
		})
	})
}

func TestThoseWhoWorkForATaskMayGoOnWhileTheRuntimeDrains(t *testing.T) {
	rt := open(t, 1)
	var closing lock.Event
	require.NoError(t, rt.Apply(func(task *sched.Task) {
		assert.NoError(t, closing.Wait(task.Context()))
		assert.NoError(t, sched.Blocking(task.Context(), func() error {
			assert.ErrorContains(t, rt.Close(), "own tasks")
			result := make(chan error)
			go func() { result <- sched.Run(task.Context(), func(*sched.Task) error { return rt.Apply(nothing) }) }()
			return errors.Join(<-result, rt.Apply(nothing))
		}))
	}))
	go func() {
		for rt.Submit(t.Context(), nothing) == nil {
			time.Sleep(time.Millisecond)
		}
		closing.Set()
	}()
	require.NoError(t, rt.Close())
}

func TestABoundOnOutsideSubmissions(t *testing.T) {
	rt := open(t, 1, sched.MaxPending(2))
	release := occupy(t, rt, 1)
	require.NoError(t, rt.Apply(nothing))
	require.NoError(t, rt.Submit(t.Context(), func(task *sched.Task) {
		tree(task, 9) // tasks are not bounded
		for range 10 {
			assert.NoError(t, rt.Apply(nothing))
		}
	}))
	require.ErrorIs(t, rt.Apply(nothing), sched.ErrFull)
	brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	require.ErrorIs(t, rt.Submit(brief, nothing), context.DeadlineExceeded)

	var submitters sync.WaitGroup
	for range 10 {
		submitters.Go(func() { assert.NoError(t, rt.Submit(t.Context(), nothing)) })
	}
	release()
	submitters.Wait()
	require.NoError(t, rt.Close())
	require.ErrorIs(t, rt.Submit(t.Context(), nothing), sched.ErrClosed)
	require.EqualValues(t, 2+1023+10+10, total(t, rt.Snapshot(), "count/cumulative"))
}

func TestCloseTurnsAwayAWaitingSubmission(t *testing.T) {
	rt := open(t, 1, sched.MaxPending(1))
	release := occupy(t, rt, 1)
	require.NoError(t, rt.Apply(nothing))
	var closer sync.WaitGroup
	closer.Go(func() {
		time.Sleep(time.Millisecond)
		assert.NoError(t, rt.Close())
	})
	require.ErrorIs(t, rt.Submit(t.Context(), nothing), sched.ErrClosed)
	release()
	closer.Wait()
}

func TestCloseContextCancelsWhatOutstaysIt(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var never lock.Event
		listen := func(task *sched.Task) error { return never.Wait(task.Context()) }
		result := make(chan error)
		go func() {
			result <- rt.Run(context.Background(), func(task *sched.Task) error {
				task.Apply(func(*sched.Task) { assert.Error(t, sched.Run(t.Context(), listen)) }) // a context of its own
				return sched.Run(task.Context(), listen)
			})
		}()
		require.NoError(t, rt.Apply(func(task *sched.Task) { assert.Error(t, listen(task)) }))
		awaitSuspended(t, rt, 5)
		brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		require.ErrorIs(t, rt.CloseContext(brief), context.DeadlineExceeded)
		require.ErrorContains(t, <-result, "time to close ran out")
		require.NoError(t, rt.Close())
	})
}
