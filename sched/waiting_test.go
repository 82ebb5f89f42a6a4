package sched_test

import (
	"bytes"
	"context"
	"errors"
	"iter"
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
)

func TestWaitingTasksHoldNoThread(t *testing.T) {
	waiters := int64(testenv.Scaled(20_000))
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		threads := pprof.Lookup("threadcreate").Count()
		var event lock.Event
		var finished atomic.Int64
		end := begin(t, rt, func(task *sched.Task) {
			for range waiters {
				task.Apply(func(task *sched.Task) {
					assert.NoError(t, event.Wait(task.Context()))
					finished.Add(1)
				})
			}
		})
		awaitSuspended(t, rt, waiters)
		require.Less(t, pprof.Lookup("threadcreate").Count(), threads+threadsFor(workers))
		require.NoError(t, rt.Apply(func(*sched.Task) { event.Set() }))
		end()
		require.Equal(t, waiters, finished.Load())
		require.Less(t, testenv.Goroutines(), 400, "their stacks are given back")
	})
}

func TestAnyWorkerResumesATask(t *testing.T) {
	pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
		releaseOther := occupy(t, rt, 1)
		var event lock.Event
		var before, after, child int
		end := begin(t, rt, func(task *sched.Task) {
			before = task.Worker()
			assert.NoError(t, event.Wait(task.Context()))
			after = task.Worker()
			task.Apply(func(task *sched.Task) { child = task.Worker() })
		})
		awaitSuspended(t, rt, 1)
		defer occupy(t, rt, 1)() // the worker that it left
		releaseOther()
		event.Set()
		end()
		require.Equal(t, []int{1 - before, 1 - before}, []int{after, child})
	})
}

func TestALockHeldAcrossParallelWork(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var mu lock.Mutex
		sum := int64(0)
		run(t, rt, func(task *sched.Task) {
			for range 100 {
				task.Apply(func(task *sched.Task) {
					mu.Lock()
					defer mu.Unlock()
					var part atomic.Int64
					assert.NoError(t, rt.Run(task.Context(), func(task *sched.Task) error {
						for i := range int64(100) {
							task.Apply(func(*sched.Task) { part.Add(i) })
						}
						return nil
					}))
					sum += part.Load()
				})
			}
		})
		require.EqualValues(t, 100*4950, sum)
	})
}

// Task 1 holds A; task 2 holds B and waits for A; task 3 wants B. A scheduler that
// ran one on top of another would hang.
func TestAChainOfLockWaits(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var a, b lock.Mutex
		var proceed lock.Event
		var order []int
		bodies := []func(*sched.Task){
			func(task *sched.Task) {
				a.Lock()
				assert.NoError(t, proceed.Wait(task.Context()))
				order = append(order, 1)
				a.Unlock()
			},
			func(*sched.Task) { b.Lock(); a.Lock(); order = append(order, 2); a.Unlock(); b.Unlock() },
			func(*sched.Task) { b.Lock(); order = append(order, 3); b.Unlock() },
		}
		for i, body := range bodies {
			require.NoError(t, rt.Apply(body))
			awaitSuspended(t, rt, int64(i+1))
		}
		proceed.Set()
		require.NoError(t, rt.Close())
		require.Equal(t, []int{1, 2, 3}, order)
	})
}

func TestMoreTasksThanWorkersMeet(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var arrived, left atomic.Int32
		var all lock.Event
		run(t, rt, func(task *sched.Task) {
			for range 8 {
				task.Apply(func(task *sched.Task) {
					if arrived.Add(1) == 8 {
						all.Set()
					}
					assert.NoError(t, all.Wait(task.Context()))
					left.Add(arrived.Load())
				})
			}
		})
		require.EqualValues(t, 8*8, left.Load())
	})
}

func TestTasksAndGoroutinesShareAMutex(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		mu, count := lock.NewMutex("shared by all"), 0
		hammer := func() {
			for i := range 500 {
				mu.Lock()
				seen := count
				if i%100 == 0 {
					time.Sleep(100 * time.Microsecond)
				}
				count = seen + 1
				mu.Unlock()
			}
		}
		var goroutines sync.WaitGroup
		run(t, rt, func(task *sched.Task) {
			for range 10 {
				task.Apply(func(*sched.Task) { hammer() })
				goroutines.Go(hammer)
			}
		})
		goroutines.Wait()
		require.Equal(t, 10_000, count)
		require.EqualValues(t, 10_000, testenv.Value(t, rt.Snapshot(), "/locks/count/acquired@shared by all"))
	})
}

// The waiter is ready but has no worker, so only a hand-off can help it.
func TestATaskThatKeepsRelockingYieldsToAWaiter(t *testing.T) {
	rt := open(t, 1)
	var mu lock.Mutex
	served := false
	run(t, rt, func(task *sched.Task) {
		var asking lock.Event
		mu.Lock()
		task.Apply(func(*sched.Task) {
			asking.Set()
			mu.Lock()
			served = true
			mu.Unlock()
		})
		assert.NoError(t, asking.Wait(task.Context()))
		for !served {
			mu.Unlock()
			mu.Lock()
		}
		mu.Unlock()
	})
}

func TestStacksDoNotPileUpAtALock(t *testing.T) {
	needParallelism(t)
	const tasks = 5000
	rt := open(t, 2)
	var mu lock.Mutex
	var inside atomic.Int32
	var crowds []int32
	run(t, rt, func(task *sched.Task) {
		for range tasks {
			task.Apply(func(*sched.Task) {
				inside.Add(1)
				mu.Lock()
				testenv.Burn(100 * time.Microsecond)
				crowds = append(crowds, inside.Add(-1))
				mu.Unlock()
			})
		}
	})
	// Each time that the machine stalls the holder for 10 ms, one more is let in.
	require.Less(t, crowds[tasks/10], int32(tasks/5))
}

func TestACrowdAtALockDoesNotKeepBackTheTaskThatItsHolderNeeds(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		crowd := testenv.Scaled(2000) // well over what makes workers hold back
		var mu lock.Mutex
		var everyoneAsked lock.Event
		var asked atomic.Int32
		served := 0
		run(t, rt, func(task *sched.Task) {
			mu.Lock()
			defer mu.Unlock()
			for range crowd {
				task.Apply(func(*sched.Task) {
					if int(asked.Add(1)) == crowd {
						everyoneAsked.Set()
					}
					mu.Lock()
					served++
					mu.Unlock()
				})
			}
			assert.NoError(t, everyoneAsked.Wait(task.Context()))
		})
		require.Equal(t, crowd, served)
	})
}

func TestWaitsRaceWithCancellation(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		gaveUp := errors.New("gave up")
		run(t, rt, func(task *sched.Task) {
			for range 1000 {
				var event lock.Event
				ctx, cancel := context.WithCancelCause(task.Context())
				task.Apply(func(*sched.Task) { event.Set() })
				task.Apply(func(*sched.Task) { cancel(gaveUp) })
				if err := event.Wait(ctx); err != nil {
					assert.ErrorIs(t, err, gaveUp)
				} else {
					assert.True(t, event.IsSet())
				}
			}
		})
		require.Zero(t, total(t, rt.Snapshot(), "count/instantaneous/all"))
	})
}

func TestATaskWithItsOwnThreadLockKeepsTheThreadAndLeavesTheWorker(t *testing.T) {
	pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
		mu := lock.NewMutex("under a thread lock")
		mu.Lock()
		end := begin(t, rt, func(task *sched.Task) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			mu.Lock()
			defer mu.Unlock()
			assert.Equal(t, -1, task.Worker())
			assert.True(t, goruntime.LockedToThread())
		})
		awaitSuspended(t, rt, 1)
		occupy(t, rt, 2)()
		mu.Unlock()
		end()
		require.EqualValues(t, 1, total(t, rt.Snapshot(), "count/spares"))
	})
}

func TestAThreadLockLeftBehindIsNotFatal(t *testing.T) {
	pinnedOrNot(t, 1, func(t *testing.T, rt *sched.Runtime) {
		var event lock.Event
		end := begin(t, rt, func(task *sched.Task) { assert.NoError(t, event.Wait(task.Context())) })
		awaitSuspended(t, rt, 1)
		run(t, rt, func(*sched.Task) { runtime.LockOSThread() })
		event.Set()
		end()
	})
}

func TestProfilerLabelsStayWithTheirTask(t *testing.T) {
	labelled := func() bool {
		var profile bytes.Buffer
		assert.NoError(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
		return bytes.Contains(profile.Bytes(), []byte(`"job":"marked"`))
	}
	pinnedOrNot(t, 1, func(t *testing.T, rt *sched.Runtime) {
		run(t, rt, func(task *sched.Task) {
			pprof.SetGoroutineLabels(pprof.WithLabels(task.Context(), pprof.Labels("job", "marked")))
			assert.NoError(t, rt.Run(task.Context(), func(*sched.Task) error { return nil }))
			assert.True(t, labelled(), "after a wait")
			task.Apply(func(*sched.Task) { assert.Equal(t, goruntime.ReadsLabels, ownLabels(t) != nil, "in its child") })
		})
		run(t, rt, func(*sched.Task) { assert.Nil(t, ownLabels(t), "in another Run") })
	})
}

// docs/placement.md states this limit of an explicit binding.
func TestAPullIteratorFromElsewhere(t *testing.T) {
	for _, bind := range []sched.Binding{sched.BindScatter, sched.BindNone} {
		t.Run(string(bind), func(t *testing.T) {
			child := testenv.NewChild(t, func() {
				next, _ := iter.Pull(func(yield func(int) bool) { yield(1) })
				run(t, open(t, 1, sched.Bind(bind)), func(*sched.Task) { next() })
			})
			if bind == sched.BindNone {
				require.Zero(t, child.Outcome(t).Status)
				return
			}
			needPinning(t)
			require.Contains(t, child.Outcome(t).Stderr, "OS thread locking must match")
		})
	}
}

func needPinning(t *testing.T) {
	t.Helper()
	rt := open(t, 1)
	_, err := rt.Snapshot().Select("/threads/bind/cpu")
	require.NoError(t, rt.Close())
	if err != nil {
		t.Skip("needs pinned workers:", err)
	}
}
