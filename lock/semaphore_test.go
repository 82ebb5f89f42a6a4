package lock_test

import (
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func TestPermitsAreNeverOverdrawn(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		const size = 5
		sem := lock.NewSemaphore(size)
		var out atomic.Int64
		p.parallel(12, func(i int) {
			for round := range 200 {
				weight := int64(i+round) % (size + 1)
				assert.NoError(t, sem.Acquire(t.Context(), weight))
				assert.LessOrEqual(t, out.Add(weight), int64(size))
				runtime.Gosched()
				out.Add(-weight)
				sem.Release(weight)
			}
		})
		require.True(t, sem.TryAcquire(size))
	})
}

func TestAHeavyWaiterIsNotOvertaken(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		sem := lock.NewSemaphore(3)
		require.True(t, sem.TryAcquire(2))
		var order journal
		var ends []func()
		for i, weight := range []int64{3, 1, 3, 2} {
			ends = append(ends, p.queue("/locks", 1, func(int) {
				assert.NoError(t, sem.Acquire(t.Context(), weight))
				order.add(fmt.Sprint(i))
				sem.Release(weight)
			}))
		}
		require.False(t, sem.TryAcquire(1), "a permit is free, but others came first")
		sem.Release(2)
		for _, end := range ends {
			end()
		}
		require.Equal(t, []string{"0", "1", "2", "3"}, order.entries)
	})
}

func TestAChainOfTwoSemaphores(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		a, b := lock.NewSemaphore(1), lock.NewSemaphore(1)
		var proceed lock.Event
		var order journal
		holding := func(sem *lock.Semaphore, f func()) {
			assert.NoError(t, sem.Acquire(t.Context(), 1))
			defer sem.Release(1)
			f()
		}
		end1 := p.queue("/waits", 1, func(int) {
			holding(a, func() {
				assert.NoError(t, proceed.Wait(t.Context()))
				p.parallel(1, func(int) { order.add("1") })
			})
		})
		end2 := p.queue("/locks", 1, func(int) { holding(b, func() { holding(a, func() { order.add("2") }) }) })
		end3 := p.queue("/locks", 1, func(int) { holding(b, func() { order.add("3") }) })
		proceed.Set()
		end1()
		end2()
		end3()
		require.Equal(t, []string{"1", "2", "3"}, order.entries)
	})
}

func TestAPermitHolderPanics(t *testing.T) {
	onEveryRuntime(t, func(t *testing.T, p place) {
		for _, releases := range []bool{true, false} {
			const waiters = 10
			sem := lock.NewSemaphore(1)
			var allQueued lock.Event
			var returned atomic.Int32
			result := make(chan error)
			go func() {
				result <- p.rt.Run(t.Context(), func(root *sched.Task) error {
					assert.True(t, sem.TryAcquire(1))
					if releases {
						defer sem.Release(1)
					}
					for range waiters {
						root.Apply(func(task *sched.Task) {
							if sem.Acquire(task.Context(), 1) == nil {
								sem.Release(1)
							}
							returned.Add(1)
						})
					}
					assert.NoError(t, allQueued.Wait(t.Context()))
					panic("broken holder")
				})
			}()
			awaitWaiters(t, "/locks", waiters)
			allQueued.Set()
			err := <-result
			require.ErrorContains(t, err, "broken holder")
			require.ErrorContains(t, err, "semaphore_test.go")
			require.EqualValues(t, waiters, returned.Load())
			require.Zero(t, testenv.Value(t, counters.Read(), "/locks/count/waiters"))
			require.Equal(t, releases, sem.TryAcquire(1))
		}
	})
}

func TestASemaphoreOfAnySizeAgreesWithASum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.OneOf(rapid.Int64Range(0, 6), rapid.Int64Min(1<<62-2), rapid.Just[int64](math.MaxInt64)).Draw(t, "size")
		sem, held := lock.NewSemaphore(size), int64(0)
		sem.SetName(rapid.SampledFrom([]string{"", "any size"}).Draw(t, "name"))
		t.Repeat(map[string]func(*rapid.T){
			"acquire": func(t *rapid.T) {
				n := rapid.Int64Range(0, size).Draw(t, "n")
				fits := n <= size-held
				require.ErrorIs(t, sem.Acquire(doneContext(), n), errGaveUp)
				if !fits || rapid.Bool().Draw(t, "try") {
					require.Equal(t, fits, sem.TryAcquire(n))
				} else {
					require.NoError(t, sem.Acquire(t.Context(), n))
				}
				if fits {
					held += n
				}
			},
			"release": func(t *rapid.T) {
				n := rapid.Int64Range(0, size).Draw(t, "n")
				if n > held {
					require.Panics(t, func() { sem.Release(n) })
					n = held
				}
				sem.Release(n)
				held -= n
			},
		})
	})
}
