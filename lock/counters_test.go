package lock_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func TestEachKindReportsUnderItsName(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		for name, o := range obstacles() {
			o.setName(name)
			gained := watch(t)
			ctx, giveUp := impatient()
			endLeaver := p.queue(o.object, 1, func(int) { assert.Error(t, o.wait(ctx)) })
			waited := testenv.Burn(time.Millisecond)
			giveUp()
			endLeaver()
			require.Greater(t, gained(o.object+"/time/wait@"+name), int64(waited)*99/100, name)

			endStayer := p.queue(o.object, 1, func(int) { assert.NoError(t, o.wait(t.Context())) })
			o.lift()
			endStayer()
			require.Zero(t, gained(o.object+"/count/waiters@"+name), name)
			if o.object == "/locks" {
				require.EqualValues(t, 1, gained("/locks/count/acquired@"+name), name)
				require.EqualValues(t, 1, gained("/locks/count/contended@"+name), name)
				require.Positive(t, gained("/locks/time/hold@"+name), name)
			} else {
				require.EqualValues(t, 2, gained("/waits/count/waited@"+name), name)
				require.Zero(t, gained("/locks/time/wait"), name)
			}
		}
	})
}

func TestCondOnceAndBarrierReportUnderTheirNames(t *testing.T) {
	gained, p := watch(t), place{t: t}
	cond, once, barrier := lock.NewCond(new(lock.Mutex)), new(lock.Once), lock.NewBarrier(2)
	cond.SetName("cond")
	once.SetName("once")
	barrier.SetName("barrier")
	cond.L.Lock()
	end := p.queue("/waits", 3, func(i int) {
		if i == 0 {
			assert.NoError(t, barrier.Wait(t.Context()))
		} else {
			once.Do(cond.Wait)
		}
	})
	cond.Signal()
	require.NoError(t, barrier.Wait(t.Context()))
	end()
	for _, name := range []string{"cond", "once", "barrier"} {
		require.EqualValues(t, 1, gained("/waits/count/waited@"+name), name)
	}
}

func TestTheUnnamedReportWhereTheyFirstWaited(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		gained := watch(t)
		var ch lock.Chan[int]
		var rw lock.RWMutex
		cond := lock.NewCond(rw.RLocker())
		var rangeSite, condSite string
		endRange := p.queue("/waits", 1, func(int) {
			rangeSite = nextLine()
			for n := range ch.All(t.Context()) {
				t.Errorf("received %d", n)
			}
		})
		endCond := p.queue("/waits", 1, func(int) {
			rw.RLock()
			condSite = nextLine()
			cond.Wait()
		})
		rw.Lock()
		cond.Signal()
		awaitWaiters(t, "/locks", 1)
		rw.Unlock()
		ch.Close()
		endRange()
		endCond()
		require.EqualValues(t, 1, gained("/waits/count/waited@"+rangeSite))
		require.EqualValues(t, 1, gained("/waits/count/waited@"+condSite))
		require.EqualValues(t, 1, gained("/locks/count/contended@"+condSite))
	})
}

func TestRacingFirstWaitersMakeOneInstance(t *testing.T) {
	mutexes := make([]lock.Mutex, testenv.Scaled(3000))
	for i := range mutexes {
		mutexes[i].Lock()
	}
	before := testenv.Value(t, counters.Read(), "/locks/count/instances")
	// The one in front has more to do, so the other catches up with it.
	place{t: t}.parallel(2, func(int) {
		for i := range mutexes {
			ctx, giveUp := impatient()
			assert.ErrorIs(t, mutexes[i].LockContext(endsOnParking{ctx, giveUp}), errGaveUp)
		}
	})
	require.EqualValues(t, len(mutexes), testenv.Value(t, counters.Read(), "/locks/count/instances")-before)
}

// endsOnParking is a context that ends as soon as its waiter asks for Done.
type endsOnParking struct {
	context.Context
	giveUp func()
}

func (c endsOnParking) Done() <-chan struct{} {
	c.giveUp()
	return c.Context.Done()
}

func TestAMutexIsMeasuredAfterItsOnlyWaiterGaveUp(t *testing.T) {
	var mu lock.Mutex
	mu.Lock()
	ctx, giveUp := impatient()
	end := place{t: t}.queue("/locks", 1, func(int) { assert.Error(t, mu.LockContext(ctx)) })
	giveUp()
	end()
	mu.Unlock()
	gained := watch(t)
	require.True(t, mu.TryLock())
	mu.Unlock()
	require.EqualValues(t, 1, gained("/locks/count/acquired"))
}

func TestHoldsThatOverlapCountOnce(t *testing.T) {
	rw, sem := lock.NewRWMutex("shared by readers"), lock.NewSemaphore(8)
	sem.SetName("shared by weight")
	gained, start := watch(t), time.Now()
	for range 8 {
		rw.RLock()
		require.True(t, sem.TryAcquire(1))
	}
	held := testenv.Burn(10 * time.Millisecond)
	for range 8 {
		rw.RUnlock()
		sem.Release(1)
	}
	span := time.Since(start)
	time.Sleep(span) // free time must add nothing
	for _, name := range []string{"shared by readers", "shared by weight"} {
		require.EqualValues(t, 8, gained("/locks/count/acquired@"+name))
		require.Greater(t, gained("/locks/time/hold@"+name), int64(held)*99/100)
		require.Less(t, gained("/locks/time/hold@"+name), int64(span)*101/100)
	}
}

func TestWaitersPileUpOnlyWhileTheHolderIsSuspended(t *testing.T) {
	rw, sem := new(lock.RWMutex), lock.NewSemaphore(1)
	for name, l := range map[string]struct{ acquire, release func() }{
		"writers":   {rw.Lock, rw.Unlock},
		"semaphore": {func() { assert.NoError(t, sem.Acquire(t.Context(), 1)) }, func() { sem.Release(1) }},
	} {
		t.Run(name, func(t *testing.T) {
			const tasks = 2000
			p := onWorkers(t, 2, sched.BindScatter)
			var inside atomic.Int32
			var waiting []int32
			p.parallel(tasks, func(int) {
				inside.Add(1)
				l.acquire()
				defer l.release()
				testenv.Burn(50 * time.Microsecond)
				waiting = append(waiting, inside.Add(-1))
			})
			require.Less(t, waiting[tasks/20], int32(tasks/2), "stacks pile up behind a holder that runs")

			asked := lock.NewLatch(tasks)
			p.parallel(tasks, func(int) {
				asked.CountDown()
				l.acquire()
				defer l.release()
				assert.NoError(t, asked.Wait(t.Context()))
			})
		})
	}
}

func TestIdleWorkersAreBlamedOnLocksAndNotOnSignals(t *testing.T) {
	p := onWorkers(t, 2, sched.BindScatter)
	for name, o := range obstacles() {
		o.setName(name)
		gained := watch(t)
		end := p.queue(o.object, 1, func(int) { assert.NoError(t, o.wait(t.Context())) })
		testenv.Await(t, "the idleness shows for "+name, func() bool {
			if o.object == "/locks" {
				return gained("/locks/time/idle-caused@"+name) > int64(time.Millisecond)
			}
			return gained("/waits/time/wait@"+name) > int64(time.Millisecond)
		})
		o.lift()
		end()
		require.Equal(t, o.object == "/locks", gained("/locks/time/idle-caused") > 0, name)
	}
}

func TestEveryConstructorTakesAName(t *testing.T) {
	for name, made := range map[string]interface{ SetName(string) }{
		"a": lock.NewMutex("a"), "b": lock.NewRWMutex("b"), "c": lock.NewSemaphore(1, "c"), "d": lock.NewCond(nil, "d"), "e": lock.NewOnce("e"),
		"f": lock.NewWaitGroup("f"), "g": lock.NewEvent("g"), "h": lock.NewLatch(1, "h"), "i": lock.NewBarrier(1, "i"), "j": lock.NewChan[int](0, "j"),
	} {
		require.Contains(t, panicOf(func() { made.SetName("other") }), `already reports as "`+name+`"`)
	}
	require.NotPanics(t, func() { lock.NewMutex().SetName("late") })
	require.Contains(t, panicOf(func() { lock.NewEvent("a", "b") }), `takes one name, not ["a" "b"]`)
}

func TestASemaphoreShowsItsSize(t *testing.T) {
	lock.NewSemaphore(128, "sized")
	lock.NewSemaphore(4, "sized")
	lock.NewRWMutex("unsized")
	gained := watch(t)
	require.EqualValues(t, 128, gained("/locks/count/permits@sized"))
	require.Zero(t, gained("/locks/count/permits@unsized"))
}
