package lock_test

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
)

func TestExcludes(t *testing.T) {
	for name, tc := range map[string]struct {
		goroutines, rounds int
		hold               func(round int)
	}{
		"spinners":       {2, 100_000, func(int) {}},
		"a queue":        {16, 2000, func(int) { runtime.Gosched() }},
		"with hand-offs": {8, 40, func(round int) { testenv.Burn(time.Duration(round%3) * 400 * time.Microsecond) }},
	} {
		t.Run(name, func(t *testing.T) {
			gained := watch(t)
			mu, count := lock.NewMutex(name), 0
			var all sync.WaitGroup
			for range tc.goroutines {
				all.Go(func() {
					for round := range tc.rounds {
						if round%7 != 0 || !mu.TryLock() {
							mu.Lock()
						}
						seen := count
						tc.hold(round)
						count = seen + 1
						mu.Unlock()
					}
				})
			}
			all.Wait()
			require.Equal(t, tc.goroutines*tc.rounds, count)
			require.EqualValues(t, count, gained("/locks/count/acquired@"+name))
			require.Zero(t, gained("/locks/count/waiters@"+name))
			require.True(t, mu.TryLock())
			require.False(t, mu.TryLock())
			mu.Unlock()
		})
	}
}

func TestAWaiterIsNotStarved(t *testing.T) {
	var mu lock.Mutex
	var stop atomic.Bool
	var hog sync.WaitGroup
	hog.Go(func() {
		for !stop.Load() {
			mu.Lock()
			time.Sleep(100 * time.Microsecond)
			mu.Unlock()
		}
	})
	var turns atomic.Int32
	go func() {
		for range 20 {
			time.Sleep(100 * time.Microsecond)
			mu.Lock()
			turns.Add(1)
			mu.Unlock()
		}
	}()
	testenv.Await(t, "the waiter has had its turns", func() bool { return turns.Load() == 20 })
	stop.Store(true)
	hog.Wait()
}

func TestAMutexHeldAcrossParallelWork(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var mu lock.Mutex
		var parts atomic.Int64
		sum := int64(0)
		p.parallel(100, func(int) {
			assert.NoError(t, mu.LockContext(t.Context()))
			defer mu.Unlock()
			p.parallel(4, func(i int) { parts.Add(int64(i)) })
			sum += parts.Swap(0)
		})
		require.EqualValues(t, 600, sum)
	})
}

func TestWorksUnderACondAndAcrossGoroutines(t *testing.T) {
	var mu lock.Mutex
	cond, ready := sync.NewCond(&mu), false
	mu.Lock()
	go func() {
		mu.Lock()
		ready = true
		cond.Signal()
		go mu.Unlock()
	}()
	for !ready {
		cond.Wait()
	}
	require.False(t, mu.TryLock())
	mu.Unlock()
}

func TestMistakesAreNamed(t *testing.T) {
	require.PanicsWithValue(t, "lock: unlock of unlocked mutex", new(lock.Mutex).Unlock)
	mu := lock.NewMutex("once")
	require.PanicsWithValue(t, `lock: unlock of unlocked mutex "once"`, mu.Unlock)
	require.True(t, mu.TryLock(), "the mistake has left it usable")
	mu.Unlock()
	require.PanicsWithValue(t,
		`lock: SetName("twice") on a mutex that already reports as "once"; name it once, before its first use`,
		func() { mu.SetName("twice") })
}

func TestAnUnnamedMutexReportsWhereItWasFirstContended(t *testing.T) {
	gained := watch(t)
	var mu lock.Mutex
	mu.Lock()
	site := make(chan string)
	go func() {
		here := nextLine()
		mu.Lock()
		defer mu.Unlock()
		site <- here
	}()
	awaitWaiters(t, "/locks", 1)
	held := testenv.Burn(20 * time.Millisecond)
	mu.Unlock()
	name := <-site
	require.EqualValues(t, 1, gained("/locks/count/contended@"+name))
	require.Greater(t, gained("/locks{locality#0/external/total}/time/wait@"+name), int64(held)*99/100)
}

func TestAnUntimedHoldShowsWhileItKeepsSomebodyWaiting(t *testing.T) {
	gained, start := watch(t), time.Now()
	mu, count := lock.NewMutex("mostly brief"), 0
	hold := func() int64 { return gained("/locks/time/hold@mostly brief") }
	for range 3 {
		for range 20_000 {
			mu.Lock()
			count++
			mu.Unlock()
		}
		mu.Lock()
		before := hold()
		end := place{t: t}.queue("/locks", 1, func(int) { mu.Lock(); defer mu.Unlock() })
		testenv.Await(t, "the hold grows", func() bool { return hold() > before+1e6 })
		mu.Unlock()
		end()
		require.Less(t, hold(), int64(time.Since(start))*101/100, "it is not weighed as a sample")
	}
}

func TestLongHoldsAfterBriefOnesAreTimed(t *testing.T) {
	gained, start := watch(t), time.Now()
	mu, count := lock.NewMutex("brief, then long"), 0
	for range 100_000 {
		mu.Lock()
		count++
		mu.Unlock()
	}
	const holds, each = 40, 5 * time.Millisecond
	for range holds {
		mu.Lock()
		time.Sleep(each)
		mu.Unlock()
	}
	hold := gained("/locks/time/hold@brief, then long")
	require.Greater(t, hold, int64(holds*each/2)) // not of the time measured: the first hold, which is untimed, may stall
	require.Less(t, hold, int64(time.Since(start)+time.Millisecond))
}

func TestMutexesOfOneNameShareARowThatOutlivesThem(t *testing.T) {
	gained := watch(t)
	var freed atomic.Int32
	for i := range 10 {
		mu := lock.NewMutex("shard")
		runtime.AddCleanup(mu, func(int) { freed.Add(1) }, 0)
		for range 2000 {
			mu.Lock()
			assert.False(t, mu.TryLock())
			mu.Unlock()
		}
		if i == 0 {
			mu.Lock()
			var waiter sync.WaitGroup
			waiter.Go(func() { mu.Lock(); defer mu.Unlock() })
			awaitWaiters(t, "/locks", 1)
			mu.Unlock()
			waiter.Wait()
		}
	}
	testenv.Await(t, "they are freed", func() bool {
		runtime.GC()
		require.EqualValues(t, 20_002, gained("/locks/count/acquired@shard"))
		return freed.Load() == 10
	})
	s := counters.Read()
	require.Zero(t, testenv.Value(t, s, "/locks/count/instances@shard")%10)
	require.Positive(t, testenv.Value(t, s, "/locks/time/wait-hottest-instance@shard"))
}

// This fills the process's table of names, so it runs in a process of its own.
func TestEndlessNamesTakeBoundedMemory(t *testing.T) {
	testenv.SkipEmulated(t)
	got := testenv.NewChild(t, func() {
		const mutexes = 100_000
		for i := range mutexes {
			mu := lock.NewMutex(fmt.Sprint("request ", i))
			mu.Lock()
			assert.False(t, mu.TryLock())
			mu.Unlock()
		}
		testenv.Await(t, "the heap is under 4 MB", func() bool {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			return memory.HeapAlloc < 4<<20
		})
		s := counters.Read()
		rows, err := s.Select("/locks/count/acquired@*")
		require.NoError(t, err)
		require.Len(t, rows, measure.MaxNames+1)
		require.EqualValues(t, mutexes, testenv.Value(t, s, "/locks/count/acquired"))
		require.EqualValues(t, mutexes-measure.MaxNames, testenv.Value(t, s, "/locks/count/instances@"+measure.Overflow))
	}).Outcome(t)
	require.Zero(t, got.Status, got.Stdout)
}

func BenchmarkUncontended(b *testing.B) {
	count := 0
	b.Run("sync", func(b *testing.B) {
		mu := new(sync.Mutex)
		for range b.N {
			mu.Lock()
			count++
			mu.Unlock()
		}
	})
	for _, name := range []string{"", "named"} {
		b.Run("lock/"+name, func(b *testing.B) {
			mu := lock.NewMutex(name)
			for range b.N {
				mu.Lock()
				count++
				mu.Unlock()
			}
		})
	}
}

func BenchmarkContended(b *testing.B) {
	for name, mu := range map[string]sync.Locker{
		"sync": new(sync.Mutex), "lock": new(lock.Mutex), "sync writers": new(sync.RWMutex), "lock writers": new(lock.RWMutex),
	} {
		count := 0
		b.Run(name, func(b *testing.B) { contend(b, mu, func() { count++ }) })
	}
}

func contend(b *testing.B, mu sync.Locker, hold func()) {
	b.SetParallelism(4)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			mu.Lock()
			hold()
			mu.Unlock()
		}
	})
}

// BenchmarkTimedHold gives the cost of timing, since a lock's first holds all are.
func BenchmarkTimedHold(b *testing.B) {
	var mu *lock.Mutex
	for i := range b.N {
		if i%1000 == 0 {
			mu = lock.NewMutex("timed")
		}
		mu.Lock()
		mu.Unlock() //nolint:staticcheck // the hold is meant to be empty
	}
}
