package sched_test

import (
	"context"
	"io"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func one(*sched.Task) (int, error) { return 1, nil }

func skynet(t *sched.Task, first, leaves int) (sum int, err error) {
	if leaves == 1 {
		return first, nil
	}
	var children [10]*sched.Future[int]
	for i := range children {
		children[i] = sched.Async(t, func(t *sched.Task) (int, error) { return skynet(t, first+i*leaves/10, leaves/10) })
	}
	for _, child := range children {
		part, err := child.Get(t.Context())
		if err != nil {
			return 0, err
		}
		sum += part
	}
	return sum, nil
}

func TestFuturesThatRunInPlaceAreStillTasks(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		leaves := testenv.Scaled(10_000)
		run(t, rt, func(task *sched.Task) { assert.Equal(t, leaves*(leaves-1)/2, must(skynet(task, 0, leaves))) })
		s := rt.Snapshot()
		require.EqualValues(t, (10*leaves-1)/9, total(t, s, "count/cumulative"))
		requireRowsAddUp(t, s, workers)
	})
}

func TestALongChainOfFuturesKeepsItsStacksSmall(t *testing.T) {
	const frames = 10_000
	links := max(testenv.Scaled(10_000), 3000) // each would take four frames or more
	run(t, open(t, 1), func(task *sched.Task) {
		last := sched.Async(task, func(*sched.Task) (int, error) {
			assert.Less(t, runtime.Callers(0, make([]uintptr, 10*frames)), frames)
			return 0, nil
		})
		for range links {
			previous := last
			last = sched.Async(task, func(task *sched.Task) (int, error) { return must(previous.Get(task.Context())) + 1, nil })
		}
		assert.Equal(t, links, must(last.Get(task.Context())))
	})
}

func TestAFutureThatLivesLongForgetsThoseWhoNoLongerListen(t *testing.T) {
	var forever sched.Promise[int]
	var freed atomic.Int32
	func() {
		var other sched.Promise[int]
		first, all := sched.WhenAny(forever.Future(), other.Future()), sched.WhenAll(forever.Future(), other.Future())
		runtime.AddCleanup(first, func(int) { freed.Add(1) }, 0)
		runtime.AddCleanup(all, func(int) { freed.Add(1) }, 0)
		other.Fulfil(0, errFirst)
	}()
	testenv.Await(t, "they are freed", func() bool { runtime.GC(); return freed.Load() == 2 })
	forever.Fulfil(1, nil)
}

func TestManyTasksWaitOnOneFuture(t *testing.T) {
	waiters := int64(testenv.Scaled(20_000))
	pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
		threads := pprof.Lookup("threadcreate").Count()
		promise := sched.NewPromise[int64]()
		var sum atomic.Int64
		end := begin(t, rt, func(task *sched.Task) {
			for range waiters {
				task.Apply(func(task *sched.Task) { sum.Add(must(promise.Future().Get(task.Context()))) })
			}
		})
		awaitSuspended(t, rt, waiters)
		require.Less(t, pprof.Lookup("threadcreate").Count(), threads+threadsFor(2))
		require.Equal(t, waiters, testenv.Value(t, rt.Snapshot(), "/waits/count/waiters"))
		require.NoError(t, rt.Apply(func(*sched.Task) { promise.Fulfil(2, nil) }))
		end()
		require.Equal(t, 2*waiters, sum.Load())
	})
}

func TestCancellingDropsAndCountsQueuedFutures(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		ctx, cancel := context.WithCancelCause(context.Background())
		var futures []*sched.Future[int]
		var ran atomic.Int64
		require.ErrorIs(t, rt.Run(ctx, func(task *sched.Task) error {
			for range 100 {
				futures = append(futures, sched.Async(task, func(*sched.Task) (int, error) { return int(ran.Add(1)), nil }))
			}
			futures = append(futures, sched.Then(task, sched.NewPromise[int]().Future(), func(*sched.Task, int) (int, error) {
				return 0, errSecond
			}))
			cancel(errFirst)
			_, _ = futures[50].Get(task.Context()) // in place, if it is still queued
			return nil
		}), errFirst)
		dropped := int64(0)
		for _, f := range futures {
			require.True(t, f.Ready())
			if _, err := f.Get(ctx); err != nil {
				require.ErrorIs(t, err, errFirst)
				dropped++
			}
		}
		s := rt.Snapshot()
		require.EqualValues(t, 101, ran.Load()+dropped)
		require.Equal(t, dropped, total(t, s, "count/cancelled"))
		require.Equal(t, ran.Load()+1, total(t, s, "count/cumulative"))
		if workers == 1 {
			require.Zero(t, ran.Load())
		}
	})
}

func TestAnErrorStaysInItsFutureButAPanicFailsTheRun(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		run(t, rt, func(task *sched.Task) {
			_, err := sched.Async(task, func(*sched.Task) (int, error) { return 0, errFirst }).Get(task.Context())
			assert.Same(t, errFirst, err)
		})
		for want, fail := range map[string]func(*sched.Task){io.ErrUnexpectedEOF.Error(): explode, "Goexit": quit} {
			for _, awaited := range []bool{false, true} {
				var future *sched.Future[int]
				require.ErrorContains(t, rt.Run(context.Background(), func(task *sched.Task) error {
					future = sched.Async(task, func(task *sched.Task) (int, error) { fail(task); return 0, nil })
					if awaited {
						_, _ = future.Get(task.Context())
					}
					return nil
				}), want)
				_, err := future.Get(context.Background())
				require.ErrorContains(t, err, want)
			}
		}
		require.EqualValues(t, 10, total(t, rt.Snapshot(), "count/cumulative"))
	})
}

func TestGetKeepsItsOwnDeadline(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		run(t, rt, func(task *sched.Task) {
			var later lock.Event
			future := sched.Async(task, func(task *sched.Task) (int, error) { return 7, later.Wait(task.Context()) })
			brief, cancel := context.WithTimeout(task.Context(), time.Millisecond)
			defer cancel()
			_, err := future.Get(brief)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			later.Set()
			assert.Equal(t, 7, must(future.Get(task.Context())))
			assert.Equal(t, 7, must(future.Get(brief)), "a ready result beats a done context")
		})
	})
}

func TestWhenAllAndWhenAny(t *testing.T) {
	ctx := context.Background()
	var a, b, c sched.Promise[int]
	all, first := sched.WhenAll(a.Future(), b.Future()), sched.WhenAny(a.Future(), b.Future())
	failing := sched.WhenAll(a.Future(), c.Future())
	b.Fulfil(2, nil)
	require.Equal(t, 1, must(first.Get(ctx)))
	require.False(t, all.Ready())
	c.Fulfil(0, errFirst)
	_, err := failing.Get(ctx)
	require.Same(t, errFirst, err, "without waiting for the rest")
	go a.Fulfil(1, nil)
	require.Equal(t, []int{1, 2}, must(all.Get(ctx)))
	require.Empty(t, must(sched.WhenAll[int]().Get(ctx)))
}

// Each node adds one to the sum of some earlier ones, or fails.
func TestRandomGraphsOfFuturesMatchASerialRun(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		rapid.Check(t, func(t *rapid.T) {
			type node struct {
				inputs []int
				how    int
			}
			nodes := make([]node, rapid.IntRange(1, 40).Draw(t, "nodes"))
			want := make([]int, len(nodes)) // 0 for a failure
			for i := range nodes {
				n := &nodes[i]
				n.inputs = rapid.SliceOfN(rapid.IntRange(0, max(i-1, 0)), 0, min(i, 3)).Draw(t, "inputs")
				n.how = rapid.IntRange(0, 20).Draw(t, "how")
				failed := n.how == 20
				for _, input := range n.inputs {
					want[i] += want[input]
					failed = failed || want[input] == 0
				}
				if want[i] = want[i]%1000 + 1; failed {
					want[i] = 0
				}
			}
			futures := make([]*sched.Future[int], len(nodes))
			require.NoError(t, rt.Run(context.Background(), func(task *sched.Task) error {
				for i, n := range nodes {
					var inputs []*sched.Future[int]
					for _, input := range n.inputs {
						inputs = append(inputs, futures[input])
					}
					add := func(_ *sched.Task, values []int) (sum int, err error) {
						for _, value := range values {
							sum += value
						}
						if n.how == 20 {
							return 0, errFirst
						}
						return sum%1000 + 1, nil
					}
					if n.how%2 == 0 {
						futures[i] = sched.Then(task, sched.WhenAll(inputs...), add)
						continue
					}
					futures[i] = sched.Async(task, func(task *sched.Task) (int, error) {
						values := make([]int, len(inputs))
						for k, input := range inputs {
							var err error
							if values[k], err = input.Get(task.Context()); err != nil {
								return 0, err
							}
						}
						return add(task, values)
					})
				}
				return nil
			}))
			for i, f := range futures {
				got, err := f.Get(context.Background())
				require.Equal(t, want[i], got, "node %d", i)
				require.Equal(t, want[i] == 0, err != nil, "node %d", i)
			}
		})
	})
}
