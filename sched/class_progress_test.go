package sched_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

// start submits a task of a class, and returns when it has started.
func start(t *testing.T, rt *sched.Runtime, class string, f func(*sched.Task)) {
	t.Helper()
	var started atomic.Bool
	require.NoError(t, rt.Submit(sched.WithClass(t.Context(), class), func(task *sched.Task) {
		started.Store(true)
		f(task)
	}))
	testenv.Await(t, "a task of class "+class+" has started", started.Load)
}

// Between such tasks the oldest in the worker's own queue is always overdue.
func TestLongTasksThatRespawnDoNotStarveThoseFromOutside(t *testing.T) {
	for name, classes := range map[string][]sched.Class{"no classes": nil, "two": {{Name: "other"}}} {
		t.Run(name, func(t *testing.T) {
			rt := open(t, 1, sched.Classes(classes...))
			var stop atomic.Bool
			defer stop.Store(true)
			var ran atomic.Int64
			long := func(*sched.Task) { testenv.Burn(time.Millisecond); ran.Add(1) }
			start(t, rt, "default", func(task *sched.Task) {
				flood(task, &stop, long)
				for _, class := range classes {
					flood(task.In(class.Name), &stop, long)
				}
			})
			testenv.Await(t, "the flood is under way", func() bool { return ran.Load() > 20 })
			for range 3 {
				start(t, rt, "default", nothing)
			}
		})
	}
}

func TestAPermitDoesNotWaitForAWorkerThatComputes(t *testing.T) {
	rt := open(t, 2, sched.Classes(sched.Class{Name: "capped", MaxConcurrent: 1, SameWorker: true},
		sched.Class{Name: "first", Workers: []int{0}}, sched.Class{Name: "second", Workers: []int{1}}))
	var secondIsFree, firstIsFree atomic.Bool
	defer secondIsFree.Store(true)
	defer firstIsFree.Store(true)
	var goOn lock.Event
	start(t, rt, "second", func(*sched.Task) { holdUntil(secondIsFree.Load) })
	start(t, rt, "capped", func(task *sched.Task) { assert.NoError(t, goOn.Wait(task.Context())) })
	start(t, rt, "first", func(*sched.Task) { holdUntil(firstIsFree.Load) })
	goOn.Set()
	secondIsFree.Store(true)
	for range 3 {
		start(t, rt, "capped", nothing)
		start(t, rt, "second", nothing) // so its worker gives up the permit
	}
}

func TestAFullClassReachesTheTasksBehindABlockedWorker(t *testing.T) {
	rt := open(t, 2, sched.Classes(sched.Class{Name: "default", MaxConcurrent: 2}))
	var stop, flooding atomic.Bool
	defer stop.Store(true)
	start(t, rt, "default", func(task *sched.Task) {
		holdUntil(flooding.Load)
		ran := make(chan struct{})
		task.Apply(func(*sched.Task) { close(ran) })
		<-ran
		stop.Store(true)
	})
	start(t, rt, "default", func(task *sched.Task) {
		flood(task, &stop, nothing)
		flooding.Store(true)
	})
	testenv.Await(t, "the blocked task has gone on", stop.Load)
}

func TestNoWorkerIsHandedOverForWorkThatItMayNotRun(t *testing.T) {
	if goruntime.Prepare(); !goruntime.CanSample() {
		t.Skip("this build looks only at workers that are wanted")
	}
	rt := open(t, 2, sched.Classes(sched.Class{Name: "first", Workers: []int{0}}, sched.Class{Name: "second", Workers: []int{1}}))
	over := make(chan struct{})
	defer close(over)
	var stop atomic.Bool
	defer stop.Store(true)
	start(t, rt, "first", func(*sched.Task) { <-over })
	start(t, rt, "second", func(task *sched.Task) { flood(task, &stop, nothing); holdUntil(stop.Load) })
	testenv.Await(t, "the watch has looked often", func() bool { return total(t, rt.Snapshot(), "count/seen-blocked") >= 40 })
	require.Less(t, total(t, rt.Snapshot(), "count/spares"), int64(5), "only false alarms may start one")
}

func TestForksAreNotQueuedForWorkersThatMayNotTakeThem(t *testing.T) {
	const depth = 100
	rt := open(t, 2, sched.Classes(sched.Class{Name: "default", Workers: []int{0}}))
	testenv.Await(t, "the other worker is idle", func() bool { return testenv.Value(t, rt.Snapshot(), ofWorker(1, "time/parked")) > 0 })
	var deepest float64
	var descend func(*sched.Task, int) int
	descend = func(task *sched.Task, left int) int {
		if left == 1 {
			deepest, _ = rt.Snapshot().Value("/classes/count/instantaneous/pending")
		} else if left > 1 {
			sched.Fork(task, descend, left-1, 0)
		}
		return 0
	}
	run(t, rt, func(task *sched.Task) { descend(task, depth) })
	require.Less(t, deepest, depth/2.0)
}

func inBubbleWith(t *testing.T, test func(*testing.T, *sched.Runtime), classes ...sched.Class) {
	synctest.Test(t, func(t *testing.T) {
		rt, err := sched.New(sched.Workers(2), sched.Classes(classes...))
		require.NoError(t, err)
		synctest.Wait()
		began := time.Now()
		test(t, rt)
		require.NoError(t, rt.Close())
		require.Zero(t, time.Since(began), "the runtime has moved the bubble's clock")
	})
}

func TestInABubbleASpareTakesOverAConfinedClass(t *testing.T) {
	inBubbleWith(t, func(t *testing.T, rt *sched.Runtime) {
		run(t, rt, func(task *sched.Task) {
			ran := make(chan struct{})
			task.Apply(func(*sched.Task) { close(ran) })
			<-ran
		})
	}, sched.Class{Name: "default", Workers: []int{0}})
}

func TestInABubbleABoundTaskGetsItsPermitBack(t *testing.T) {
	inBubbleWith(t, func(t *testing.T, rt *sched.Runtime) {
		run(t, rt, func(task *sched.Task) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			var ran lock.Event
			task.Apply(func(*sched.Task) {
				ran.Set()
				for range 1000 {
					runtime.Gosched()
				}
			})
			assert.NoError(t, ran.Wait(task.Context()))
		})
	}, sched.Class{Name: "default", MaxConcurrent: 1})
}

func TestInABubbleAPermitDoesNotWaitForABlockedWorker(t *testing.T) {
	inBubbleWith(t, func(t *testing.T, rt *sched.Runtime) {
		settle := func(class string, f func(*sched.Task)) {
			require.NoError(t, rt.Submit(sched.WithClass(t.Context(), class), f))
			synctest.Wait()
		}
		var goOn lock.Event
		first, second := make(chan struct{}), make(chan struct{})
		settle("capped", func(*sched.Task) { assert.NoError(t, goOn.Wait(context.Background())) })
		settle("first", func(*sched.Task) { <-first })
		settle("second", func(*sched.Task) { <-second })
		goOn.Set()
		settle("capped", nothing) // the next carrier runs it, and leaves the permit to a blocked worker
		settle("capped", func(*sched.Task) { close(first); close(second) })
	}, sched.Class{Name: "capped", MaxConcurrent: 1, SameWorker: true},
		sched.Class{Name: "first", Workers: []int{0}}, sched.Class{Name: "second", Workers: []int{1}})
}

func TestTwoClassesAtOneLockDoNotTakeAStackForEachTask(t *testing.T) {
	const each = 400
	// Workers hold back only while the holder makes progress, which a stalled machine denies it.
	testenv.Await(t, "few tasks of a run have waited at once", func() bool {
		rt := open(t, 2, sched.Classes(sched.Class{Name: "a"}, sched.Class{Name: "b"}))
		var mu lock.Mutex
		var started atomic.Int64
		var holds, crowd int64
		contend := func(*sched.Task) {
			started.Add(1)
			mu.Lock()
			defer mu.Unlock()
			switch holds++; holds {
			case 1: // a mutex knows its holder only under contention
				holdUntil(func() bool { return started.Load() > 2 })
			case 2:
				before, began := started.Load(), time.Now()
				holdUntil(func() bool { return time.Since(began) > 30*time.Millisecond })
				if before < each {
					crowd = started.Load() - before
				}
			}
		}
		run(t, rt, func(task *sched.Task) {
			for range each {
				task.In("a").Apply(contend)
				task.In("b").Apply(contend)
			}
		})
		require.NoError(t, rt.Close())
		t.Log("tasks that joined the crowd:", crowd)
		return crowd > 0 && crowd < 60
	})
}
