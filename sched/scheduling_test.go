package sched_test

import (
	"context"
	"runtime"
	"slices"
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

func TestEveryTaskOfATreeRunsOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		runs := make([]atomic.Int32, 9841) // three children to depth 8
		var visit func(*sched.Task, int)
		visit = func(task *sched.Task, i int) {
			runs[i].Add(1)
			for child := 3*i + 1; child <= 3*i+3 && child < len(runs); child++ {
				sched.Apply(task, visit, child)
			}
		}
		run(t, rt, func(task *sched.Task) { visit(task, 0) })
		for i := range runs {
			require.EqualValues(t, 1, runs[i].Load(), "task %d", i)
		}
		require.EqualValues(t, len(runs), total(t, rt.Snapshot(), "count/cumulative"))
	})
}

func TestApplyNeverRunsItsTaskInTheCall(t *testing.T) {
	var onWorker, onSpares atomic.Int64 // a spare may start while Go's collector holds the worker up
	run(t, open(t, 1), func(task *sched.Task) {
		for range 10_000 {
			task.Apply(func(task *sched.Task) {
				if task.Worker() == 0 {
					onWorker.Add(1)
				} else {
					onSpares.Add(1)
				}
			})
		}
		assert.Equal(t, 0, task.Worker())
		assert.Zero(t, onWorker.Load())
	})
	require.EqualValues(t, 10_000, onWorker.Load()+onSpares.Load())
}

func TestArgumentsOfManyTypesArriveWhole(t *testing.T) {
	type large struct {
		numbers [1000]int
		text    *string
	}
	run(t, open(t, 2), func(task *sched.Task) {
		for i := range 300 {
			sched.Apply(task, func(_ *sched.Task, got int) { assert.Equal(t, i, got) }, i)
			sched.Apply(task, func(_ *sched.Task, got []int) { assert.Equal(t, []int{i}, got) }, []int{i})
			sched.Apply(task, func(_ *sched.Task, got error) { assert.NoError(t, got) }, nil)
			sched.Apply(task, func(_ *sched.Task, got large) {
				assert.Equal(t, i, got.numbers[999])
				assert.Equal(t, "kept", *got.text)
			}, large{[1000]int{999: i}, new("kept")})
			if i%100 == 0 {
				runtime.GC()
			}
		}
	})
}

func TestTypedApplyAllocatesNothingPerTask(t *testing.T) {
	if testenv.Slow() {
		t.Skip("the portable fallback and the race detector allocate")
	}
	rt := open(t, 1)
	allocations := testing.AllocsPerRun(5, func() { run(t, rt, func(task *sched.Task) { tree(task, 16) }) })
	require.Less(t, allocations, 50.0, "for 131,071 tasks")
}

func TestAFinishedTaskKeepsNothingAlive(t *testing.T) {
	rt := open(t, 2)
	var freed atomic.Int32
	run(t, rt, func(task *sched.Task) {
		for range 100 {
			argument := new([64]byte)
			runtime.AddCleanup(argument, func(int) { freed.Add(1) }, 0)
			sched.Apply(task, func(*sched.Task, *[64]byte) {}, argument)
		}
	})
	testenv.Await(t, "the arguments are freed", func() bool { runtime.GC(); return freed.Load() == 100 })
}

func TestAChildStartsWhileItsParentComputes(t *testing.T) {
	pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
		for round := range 50 {
			time.Sleep(time.Duration(round%5) * 30 * time.Microsecond) // meet the other worker in each state
			run(t, rt, func(task *sched.Task) {
				var child atomic.Int32
				task.Apply(func(task *sched.Task) { child.Store(int32(task.Worker()) + 1) })
				for child.Load() == 0 {
					continue
				}
				assert.NotEqual(t, task.Worker(), int(child.Load())-1)
			})
		}
	})
}

func TestABurstReachesEveryWorker(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		for range 100 {
			attend := meeting(workers)
			run(t, rt, func(task *sched.Task) {
				for range workers {
					task.Apply(func(*sched.Task) { attend() })
				}
			})
		}
		require.EqualValues(t, 100*(workers+1), total(t, rt.Snapshot(), "count/cumulative"))
	})
}

func TestEndlessTasksStarveNobody(t *testing.T) {
	var stop atomic.Bool
	respawn := func(task *sched.Task) { respawnUntil(task, &stop) }
	// Each waits for an event that the other sets, so one is always ready to resume.
	wakeEachOther := func(task *sched.Task) {
		var turn atomic.Pointer[lock.Event]
		turn.Store(new(lock.Event))
		for range 2 {
			task.Apply(func(task *sched.Task) {
				for mine := new(lock.Event); !stop.Load(); mine = new(lock.Event) {
					turn.Swap(mine).Set()
					assert.NoError(t, mine.Wait(task.Context()))
				}
				turn.Load().Set()
			})
		}
	}
	for name, endless := range map[string]func(*sched.Task){"respawning": respawn, "waking": wakeEachOther} {
		t.Run(name, func(t *testing.T) {
			stop.Store(false)
			rt := open(t, 1)
			var older, outsider atomic.Int32
			started := make(chan struct{})
			end := begin(t, rt, func(task *sched.Task) {
				for range 20 {
					task.Apply(func(*sched.Task) { older.Add(1) })
				}
				endless(task)
				close(started)
			})
			<-started
			require.NoError(t, rt.Apply(func(*sched.Task) { outsider.Add(1) }))
			testenv.Await(t, "the others have run", func() bool { return older.Load() == 20 && outsider.Load() == 1 })
			stop.Store(true)
			end()
		})
	}
}

func TestAChainWakesFewWorkers(t *testing.T) {
	var link func(*sched.Task, int)
	link = func(task *sched.Task, left int) {
		if left > 1 {
			sched.Apply(task, link, left-1)
		}
	}
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		run(t, rt, func(task *sched.Task) { link(task, many) })
		s := rt.Snapshot()
		require.EqualValues(t, many, total(t, s, "count/cumulative"))
		bound := int64(many / 10)
		// A task of microseconds outlasts the shortest spin, so a woken worker may see nothing
		// and sleep again. Still, only a new task or a search that found one wakes a worker.
		if testenv.Slow() && total(t, s, "time/average") > int64(time.Microsecond) {
			bound = int64(many) + total(t, s, "count/stolen-to-pending")
		}
		require.Less(t, total(t, s, "count/wake-ups"), bound)
	})
}

func TestTasksNeverStackOnEachOther(t *testing.T) {
	rt := open(t, 2)
	var deepest atomic.Int32
	var descend func(*sched.Task, int)
	descend = func(task *sched.Task, depth int) {
		if depth == 0 {
			if frames := int32(runtime.Callers(0, make([]uintptr, 100))); frames > deepest.Load() {
				deepest.Store(frames)
			}
			return
		}
		assert.NoError(t, rt.Run(task.Context(), func(task *sched.Task) error {
			sched.Apply(task, descend, depth-1)
			return nil
		}))
	}
	run(t, rt, func(task *sched.Task) {
		for range testenv.Scaled(1000) {
			sched.Apply(task, descend, 10)
		}
	})
	require.Less(t, deepest.Load(), int32(20))
}

func TestRunInsideATask(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		other := open(t, 1)
		var ran atomic.Int32
		run(t, rt, func(*sched.Task) {
			for i, target := range []*sched.Runtime{rt, other} {
				assert.NoError(t, target.Run(context.Background(), func(task *sched.Task) error {
					task.Apply(func(*sched.Task) { ran.Add(1) })
					return nil
				}))
				assert.EqualValues(t, i+1, ran.Load())
			}
		})
	})
}

func TestACapturedTaskWorksFromAnywhere(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		var ran atomic.Int32
		count := func(*sched.Task) { ran.Add(1) }
		var byCaptured, byOwn [100]int // asserting in the tasks would block them on t's mutex
		run(t, rt, func(outer *sched.Task) {
			for i := range 100 {
				outer.Apply(func(own *sched.Task) {
					outer.Apply(count)
					byCaptured[i], byOwn[i] = outer.Worker(), own.Worker()
				})
			}
			var done lock.Event
			go func() {
				defer done.Set()
				for range 100 {
					sched.Apply(outer, func(task *sched.Task, _ int) { count(task) }, 0)
				}
				assert.Equal(t, -1, outer.Worker())
			}()
			assert.NoError(t, rt.Run(outer.Context(), func(*sched.Task) error { // from another Run
				outer.Apply(count)
				return done.Wait(outer.Context())
			}))
		})
		require.EqualValues(t, 201, ran.Load())
		require.Equal(t, byOwn, byCaptured)
		require.Less(t, slices.Max(byCaptured[:]), workers)
		if !hadSpares(t, rt) {
			require.NotContains(t, byCaptured, -1)
		}
	})
}

func TestIdleWorkersSleep(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		for range 10 {
			require.NoError(t, rt.Apply(nothing))
			time.Sleep(10 * time.Millisecond)
		}
		awaitValue(t, rt, "/threads/count/cumulative", 10)
		testenv.Await(t, "all idle time is parked", func() bool {
			before := rt.Snapshot()
			time.Sleep(50 * time.Millisecond)
			rest := rt.Snapshot().Since(before)
			return total(t, rest, "time/parked") == total(t, rest, "time/overall") && total(t, rest, "count/wake-ups") == 0
		})
		require.LessOrEqual(t, total(t, rt.Snapshot(), "count/wake-ups"), int64(20), "about one for each task")
	})
}

// Go preempts a pinned worker as it does any goroutine. If it did not, the ticks
// would never come.
func TestAGoroutineTicksBesideBusyWorkers(t *testing.T) {
	workers := runtime.GOMAXPROCS(0)
	rt := open(t, workers)
	var stop atomic.Bool
	var busy atomic.Int32
	end := begin(t, rt, func(task *sched.Task) {
		for range workers {
			task.Apply(func(*sched.Task) {
				for busy.Add(1); !stop.Load(); {
					continue
				}
			})
		}
	})
	testenv.Await(t, "every worker computes", func() bool { return int(busy.Load()) == workers })
	delays := make([]time.Duration, 21)
	for i := range delays {
		start := time.Now()
		time.Sleep(5 * time.Millisecond)
		delays[i] = time.Since(start)
	}
	stop.Store(true)
	end()
	slices.Sort(delays)
	require.Less(t, delays[10], 250*time.Millisecond, "Go preempts every 10 to 20 ms")
}

// A step is one node of a random program.
type step struct {
	how, mutex int
	children   []*step
	runs       atomic.Int32
}

func TestRandomProgramsRunEachTaskOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		rapid.Check(t, func(t *rapid.T) {
			steps := []*step{{}}
			var want, got [3]int
			for range rapid.IntRange(0, 60).Draw(t, "tasks") {
				s := &step{how: rapid.IntRange(0, 4).Draw(t, "how"), mutex: rapid.IntRange(0, 2).Draw(t, "mutex")}
				parent := steps[rapid.IntRange(0, len(steps)-1).Draw(t, "parent")]
				parent.children, steps = append(parent.children, s), append(steps, s)
			}
			var mutexes [3]lock.Mutex
			var perform func(*sched.Task, *step)
			perform = func(task *sched.Task, s *step) {
				s.runs.Add(1)
				mutexes[s.mutex].Lock()
				got[s.mutex]++
				if s.how == 4 { // wait while holding it
					assert.NoError(t, rt.Run(task.Context(), func(*sched.Task) error { return nil }))
				}
				mutexes[s.mutex].Unlock()
				for _, child := range s.children {
					spawn(t, rt, task, child, perform)
				}
			}
			before := rt.Snapshot()
			require.NoError(t, rt.Run(context.Background(), func(task *sched.Task) error {
				perform(task, steps[0])
				return nil
			}))
			tasks := len(steps)
			for i, s := range steps {
				require.EqualValues(t, 1, s.runs.Load(), "task %d", i)
				want[s.mutex]++
				tasks += s.how / 4
			}
			require.Equal(t, want, got)
			counted, err := rt.Snapshot().Since(before).Value("/threads/count/cumulative")
			require.NoError(t, err)
			require.EqualValues(t, tasks, counted)
		})
	})
}

func spawn(t *rapid.T, rt *sched.Runtime, task *sched.Task, s *step, perform func(*sched.Task, *step)) {
	switch s.how {
	case 1:
		task.Apply(func(*sched.Task) { perform(task, s) })
	case 2:
		var applied lock.Event
		go func() {
			sched.Apply(task, perform, s)
			applied.Set()
		}()
		assert.NoError(t, applied.Wait(task.Context()))
	case 3:
		assert.NoError(t, rt.Run(task.Context(), func(task *sched.Task) error {
			perform(task, s)
			return nil
		}))
	default:
		sched.Apply(task, perform, s)
	}
}
