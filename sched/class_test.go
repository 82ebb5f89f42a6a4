package sched_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// flood keeps a backlog of tasks in t's class until stop is set.
func flood(t *sched.Task, stop *atomic.Bool, body func(*sched.Task)) {
	var again func(*sched.Task)
	again = func(t *sched.Task) {
		if !stop.Load() {
			t.Apply(again)
			body(t)
		}
	}
	for range 100 {
		t.Apply(again)
	}
}

func ofClass(t *testing.T, rt *sched.Runtime, counter string) int64 {
	t.Helper()
	return testenv.Value(t, rt.Snapshot(), "/classes/"+counter)
}

// hadSpares reports whether a stalled machine has called in a spare, beside which the
// order and the times of one worker prove nothing.
func hadSpares(t *testing.T, rt *sched.Runtime) bool {
	t.Helper()
	return total(t, rt.Snapshot(), "count/spares") > 0
}

func TestBadClassesAreRefused(t *testing.T) {
	var crowd []sched.Class
	for i := range 64 {
		crowd = append(crowd, sched.Class{Name: fmt.Sprint(i)})
	}
	for want, classes := range map[string][]sched.Class{
		`needs a name`:                      {{}},
		`"a": it is declared twice`:         {{Name: "a"}, {Name: "a"}},
		`the weight is -1`:                  {{Name: "a", Weight: -1}},
		`the priority is 101`:               {{Name: "a", Priority: 101}},
		`the cap is -1`:                     {{Name: "a", MaxConcurrent: -1}},
		`there is no worker -1`:             {{Name: "a", Exclude: []int{-1}}},
		`64 classes beside`:                 crowd,
		`allows all and excludes [0 1]`:     {{Name: "a", Exclude: []int{0, 1}}},
		`0 to 1 it allows [2 3] and`:        {{Name: "a", Workers: []int{2, 3}}},
		`it allows [] and`:                  {{Name: "a", Workers: []int{}}},
		`no worker may run class "default"`: {{Name: "default", Workers: []int{1}, Exclude: []int{1}}},
	} {
		_, err := sched.New(sched.Workers(2), sched.Classes(classes...))
		require.ErrorContains(t, err, want)
	}
	rt := open(t, 2, sched.Classes(crowd[:63]...))
	run(t, rt, func(task *sched.Task) { tree(task.In("62"), 3) })
	require.EqualValues(t, 14, ofClass(t, rt, "count/cumulative@62"))
}

func TestAnUnknownClassIsNamed(t *testing.T) {
	const want = `no class "urgnet"; the nearest is "urgent"`
	rt := open(t, 1, sched.Classes(sched.Class{Name: "urgent"}))
	ctx := sched.WithClass(sched.WithRuntime(t.Context(), rt), "urgnet")
	require.ErrorContains(t, rt.Run(ctx, func(*sched.Task) error { return nil }), want)
	require.ErrorContains(t, rt.Submit(ctx, nothing), want)
	require.ErrorContains(t, par.For(ctx, 3, func(int) {}), want)
	require.ErrorContains(t, rt.Run(t.Context(), func(task *sched.Task) error { task.In("urgnet"); return nil }), want)
}

func TestAllWorkInheritsTheClass(t *testing.T) {
	rt := open(t, 2, sched.Classes(sched.Class{Name: "a", Workers: []int{1}}, sched.Class{Name: "b"}))
	run(t, rt, func(root *sched.Task) {
		inClass := func(*sched.Task) { assert.Contains(t, []int{1, -1}, root.Worker()) }
		root.In("a").Named("parent").Apply(func(task *sched.Task) {
			ctx := task.Context()
			task.Apply(inClass)
			task.Named("child").Apply(inClass)
			sched.Join(task, inClass, inClass)
			first := sched.Async(task, func(*sched.Task) (int, error) { inClass(nil); return 0, nil })
			sched.Then(task, first, func(*sched.Task, int) (int, error) { inClass(nil); return 0, nil })
			assert.NoError(t, par.For(ctx, 100, func(int) { inClass(nil) }))
			assert.NoError(t, sched.Run(ctx, func(*sched.Task) error { inClass(nil); return nil }))
			assert.NoError(t, sched.Run(sched.WithClass(ctx, "b"), func(task *sched.Task) error { tree(task, 1); return nil }))
		})
	})
	require.NoError(t, rt.Submit(sched.WithClass(t.Context(), "b"), nothing))
	require.NoError(t, rt.Close())
	require.EqualValues(t, 1, ofClass(t, rt, "count/cumulative@default"))
	require.EqualValues(t, 4, ofClass(t, rt, "count/cumulative@b"))
	for _, counter := range []string{"count/cumulative", "time/cumulative"} {
		require.Equal(t, total(t, rt.Snapshot(), counter),
			ofClass(t, rt, counter+"@a")+ofClass(t, rt, counter+"@b")+ofClass(t, rt, counter+"@default"))
	}
}

func TestClassCountersAreAbsentWithoutClasses(t *testing.T) {
	_, err := open(t, 1).Snapshot().Value("/classes/count/cumulative")
	require.ErrorContains(t, err, "declared no classes")
}

func TestAnUrgentTaskStartsAtTheNextBoundary(t *testing.T) {
	const backlog, midway = 10_000, 5000
	for name, fromOutside := range map[string]bool{"from a task": false, "from outside": true} {
		t.Run(name, func(t *testing.T) {
			rt := open(t, 1, sched.Classes(sched.Class{Name: "low", Priority: -1}, sched.Class{Name: "urgent", Priority: 1}))
			var started, before atomic.Int64
			urgent := func(*sched.Task) { before.Store(started.Load()) }
			require.NoError(t, rt.Run(sched.WithClass(t.Context(), "low"), func(task *sched.Task) error {
				for range backlog {
					task.Apply(func(task *sched.Task) {
						if started.Add(1) != midway {
							return
						}
						if !fromOutside {
							task.In("urgent").Apply(urgent)
							return
						}
						var queued atomic.Bool
						go func() { queued.Store(rt.Submit(sched.WithClass(t.Context(), "urgent"), urgent) == nil) }()
						holdUntil(queued.Load)
					})
				}
				return nil
			}))
			require.EqualValues(t, backlog, started.Load())
			if !hadSpares(t, rt) {
				require.EqualValues(t, midway, before.Load())
			}
		})
	}
}

func TestLongForksLoopsAndFuturesLetOtherClassesIn(t *testing.T) {
	var forks, futures func(t *sched.Task, depth int, done *atomic.Bool)
	forks = func(t *sched.Task, depth int, done *atomic.Bool) {
		if half := func(t *sched.Task) { forks(t, depth-1, done) }; depth > 0 && !done.Load() {
			sched.Join(t, half, half)
		}
	}
	futures = func(t *sched.Task, _ int, done *atomic.Bool) {
		for !done.Load() {
			_, _ = sched.Async(t, func(*sched.Task) (int, error) { return 0, nil }).Get(t.Context())
		}
	}
	loop := func(t *sched.Task, _ int, done *atomic.Bool) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_ = par.For(ctx, 1<<30, func(int) {
			if testenv.Burn(10 * time.Microsecond); done.Load() {
				cancel()
			}
		})
	}
	for name, endless := range map[string]func(*sched.Task, int, *atomic.Bool){"forks": forks, "futures": futures, "loop": loop} {
		for _, priority := range []int{1, 0, -1} {
			t.Run(fmt.Sprint(name, priority), func(t *testing.T) {
				rt := open(t, 1, sched.Classes(sched.Class{Name: "other", Priority: priority}))
				var begun, done atomic.Bool
				end := begin(t, rt, func(task *sched.Task) { begun.Store(true); endless(task, 60, &done) })
				defer end()
				defer done.Store(true)
				testenv.Await(t, "the long work has begun", begun.Load)
				time.Sleep(2 * time.Millisecond) // mostly long enough for it to be deep in its fast path
				require.NoError(t, rt.Submit(sched.WithClass(t.Context(), "other"), func(*sched.Task) { done.Store(true) }))
				testenv.Await(t, "the other class has had a turn", done.Load)
			})
		}
	}
}

// The bound comes from the tasks' own clocks, so a slow machine widens it.
func TestWeightsDivideAWorkersTime(t *testing.T) {
	rt := open(t, 1, sched.Classes(sched.Class{Name: "heavy", Weight: 3}, sched.Class{Name: "light"}))
	var stop atomic.Bool
	var mu sync.Mutex
	var spent [2]time.Duration
	var longest time.Duration
	start := time.Now()
	run(t, rt, func(task *sched.Task) {
		for i, class := range []string{"heavy", "light"} {
			flood(task.In(class), &stop, func(*sched.Task) {
				began := time.Now()
				testenv.Burn([]time.Duration{100 * time.Microsecond, 5 * time.Millisecond}[i])
				mu.Lock()
				defer mu.Unlock()
				took := time.Since(began)
				spent[i], longest = spent[i]+took, max(longest, took)
				stop.Store(spent[0]+spent[1] > 300*time.Millisecond)
			})
		}
	})
	between := time.Since(start) - spent[0] - spent[1]
	if !hadSpares(t, rt) {
		require.InDelta(t, spent[0]/3, spent[1], float64(longest+between+2*time.Millisecond))
	}
}

func TestAClassAloneGetsEveryWorker(t *testing.T) {
	const workers = 4
	rt := open(t, workers, sched.Classes(sched.Class{Name: "meek", Priority: -100}, sched.Class{Name: "big", Weight: 10000}))
	attend := meeting(workers)
	run(t, rt, func(task *sched.Task) {
		task.In("meek").Apply(func(task *sched.Task) {
			for range workers {
				task.Apply(func(*sched.Task) { attend() })
			}
		})
	})
	require.EqualValues(t, workers+1, ofClass(t, rt, "count/cumulative@meek"))
}

func TestLowPriorityDoesNotStarve(t *testing.T) {
	rt := open(t, 2, sched.Classes(sched.Class{Name: "default", Priority: 100}, sched.Class{Name: "low"}, sched.Class{Name: "lowest", Priority: -100}))
	var stop atomic.Bool
	var left atomic.Int64
	left.Store(20)
	end := begin(t, rt, func(task *sched.Task) {
		flood(task, &stop, nothing)
		for i := range 20 {
			task.In([]string{"low", "lowest"}[i%2]).Apply(func(*sched.Task) { left.Add(-1) })
		}
	})
	defer end()
	defer stop.Store(true)
	testenv.Await(t, "all have run beside the flood", func() bool { return left.Load() == 0 })
}

func TestAnOldTaskOnTheShelfDoesNotStarve(t *testing.T) {
	rt := open(t, 1, sched.Classes(sched.Class{Name: "other"}))
	var stop atomic.Bool
	end := begin(t, rt, func(task *sched.Task) {
		task.Apply(func(*sched.Task) { stop.Store(true) })
		flood(task, &stop, nothing)
		flood(task.In("other"), &stop, nothing)
	})
	defer end()
	defer stop.Store(true)
	testenv.Await(t, "the oldest task has run", stop.Load)
}

func TestALimitIdlesNoWorker(t *testing.T) {
	const workers = 4
	for name, class := range map[string]sched.Class{"cap": {MaxConcurrent: 1}, "worker": {Workers: []int{2}}} {
		t.Run(name, func(t *testing.T) {
			class.Name, class.Priority = "limited", 1
			rt := open(t, workers, sched.Classes(class))
			var inside, over atomic.Bool
			end := begin(t, rt, func(task *sched.Task) {
				for range 10 {
					task.In("limited").Apply(func(*sched.Task) { inside.Store(true); holdUntil(over.Load) })
				}
			})
			defer end()
			defer over.Store(true)
			testenv.Await(t, "the class is at its limit", inside.Load)
			awaitValue(t, rt, "/classes/count/instantaneous/pending@limited", 9)
			awaitValue(t, rt, "/classes/count/instantaneous/workers@limited", 1)
			testenv.Await(t, "it shows as held back", func() bool { return ofClass(t, rt, "time/held-back@limited") > 0 })
			require.Zero(t, ofClass(t, rt, "time/held-back@default"))
			require.EqualValues(t, 1, ofClass(t, rt, "count/limit@limited"))
			attend := meeting(workers - 1)
			run(t, rt, func(task *sched.Task) {
				for range workers - 1 {
					task.Apply(func(*sched.Task) { attend() })
				}
			})
		})
	}
}

func TestTheOnlyAllowedWorkerIsWoken(t *testing.T) {
	const workers = 4
	var classes []sched.Class
	for w := range workers {
		classes = append(classes, sched.Class{Name: fmt.Sprint(w), Workers: []int{w}})
	}
	for _, mode := range []sched.IdleMode{sched.IdleSleep, sched.IdleAdaptive, sched.IdleSpin} {
		rt := open(t, workers, sched.Classes(classes...), sched.Idle(mode), sched.Bind(sched.BindNone))
		var hop func(*sched.Task, int)
		hop = func(task *sched.Task, left int) {
			if assert.Contains(t, []int{left % workers, -1}, task.Worker()); left > 0 {
				sched.Apply(task.In(fmt.Sprint((left-1)%workers)), hop, left-1)
			}
		}
		run(t, rt, func(task *sched.Task) { sched.Apply(task.In("0"), hop, 50*workers) })
		require.NoError(t, rt.Close())
	}
}

func TestABlockedWorkerGoesOnInItsClasses(t *testing.T) {
	rt := open(t, 3, sched.Classes(sched.Class{Name: "first", Workers: []int{0}}, sched.Class{Name: "second", Workers: []int{1}}))
	var over atomic.Bool
	blocks := func(task *sched.Task) {
		ran := make(chan int)
		task.Apply(func(task *sched.Task) { ran <- task.Worker() })
		assert.Equal(t, 0, <-ran)
		assert.Equal(t, -1, task.Worker())
		over.Store(true)
	}
	run(t, rt, func(task *sched.Task) {
		task.In("second").Apply(func(task *sched.Task) {
			task.Apply(func(task *sched.Task) { assert.Equal(t, 1, task.Worker(), "its worker was never blocked") })
			task.In("first").Apply(blocks)
			holdUntil(over.Load)
		})
	})
}

func TestAWaitingTaskDoesNotCountAgainstTheCap(t *testing.T) {
	for name, bound := range map[string]bool{"suspended": false, "bound to its thread": true} {
		t.Run(name, func(t *testing.T) {
			rt := open(t, 2, sched.Classes(sched.Class{Name: "default", MaxConcurrent: 1}))
			var stop atomic.Bool
			run(t, rt, func(task *sched.Task) {
				if bound {
					runtime.LockOSThread()
					defer runtime.UnlockOSThread()
				}
				var ran lock.Event
				flood(task, &stop, func(*sched.Task) { ran.Set() })
				assert.NoError(t, ran.Wait(t.Context()))
				stop.Store(true)
			})
		})
	}
}

func TestSameWorkerKeepsAPulledIteratorAlive(t *testing.T) {
	for _, limit := range []int{0, 1} {
		pinnedOrNotWith(t, 4, sched.Classes(sched.Class{Name: "default", SameWorker: true, MaxConcurrent: limit}), func(t *testing.T, rt *sched.Runtime) {
			var stop atomic.Bool
			const tasks = 8
			var started, ended atomic.Int64
			run(t, rt, func(task *sched.Task) {
				for range tasks {
					task.Apply(func(task *sched.Task) {
						if started.Add(1) == tasks {
							flood(task, &stop, nothing) // its worker would never let go of a lone permit
						}
						home := task.Worker()
						next, end := iter.Pull(slices.Values([]int{0, 1}))
						defer end()
						for _, ok := next(); ok; _, ok = next() {
							assert.NoError(t, sched.Sleep(task.Context(), time.Microsecond))
							sched.Yield()
							// Not Equal, which takes a mutex: a task that blocks there loses its worker.
							worker := task.Worker()
							assert.True(t, worker == home, "moved from %d to %d", home, worker)
						}
						if ended.Add(1) == tasks {
							stop.Store(true)
						}
					})
				}
			})
		})
	}
}

func pinnedOrNotWith(t *testing.T, workers int, opt sched.Option, test func(*testing.T, *sched.Runtime)) {
	for _, bind := range []sched.Binding{sched.BindScatter, sched.BindNone} {
		t.Run(string(bind), func(t *testing.T) { test(t, open(t, workers, opt, sched.Bind(bind))) })
	}
}

// A referee checks each phase of a task against the rules of its class.
type referee struct {
	sched.Class
	running, finished atomic.Int64
	offWorker         atomic.Bool // a task has lost its worker, as any may that is held up at a Go mutex on a busy machine
}

func (r *referee) watch(t *rapid.T, task *sched.Task, home int) {
	running, worker := r.running.Add(1), task.Worker()
	defer r.running.Add(-1)
	runtime.Gosched()
	assert.True(t, r.MaxConcurrent == 0 || running <= int64(r.MaxConcurrent), "%d tasks of %+v at once", running, r.Class)
	assert.NotContains(t, r.Exclude, worker)
	if worker < 0 {
		r.offWorker.Store(true)
		return
	}
	assert.True(t, !r.SameWorker || worker == home, "moved from %d to %d", home, worker)
}

func TestRandomProgramsKeepTheRulesOfTheirClasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		workers := rapid.IntRange(1, 4).Draw(t, "workers")
		referees := make([]referee, 3)
		opts := []sched.Option{sched.Workers(workers), sched.Bind(sched.BindNone), sched.Idle(rapid.SampledFrom([]sched.IdleMode{sched.IdleSleep, sched.IdleAdaptive}).Draw(t, "idle"))}
		for i := range referees {
			referees[i].Class = sched.Class{
				Name: fmt.Sprint(i), Priority: rapid.IntRange(0, 1).Draw(t, "priority"), Weight: rapid.IntRange(1, 3).Draw(t, "weight"),
				MaxConcurrent: rapid.IntRange(0, 2).Draw(t, "cap"), SameWorker: rapid.Bool().Draw(t, "same"),
				Exclude: rapid.SliceOfNDistinct(rapid.IntRange(0, workers-1), 0, workers-1, rapid.ID).Draw(t, "exclude"),
			}
			opts = append(opts, sched.Classes(referees[i].Class))
		}
		steps := rapid.SliceOfN(rapid.IntRange(0, 20), 31, 31).Draw(t, "steps")
		var m lock.Mutex
		var node func(task *sched.Task, class, at int)
		node = func(task *sched.Task, class, at int) {
			r, home := &referees[class], task.Worker()
			defer r.finished.Add(1)
			for child := 2*at + 1; child <= 2*at+2 && child < len(steps); child++ {
				r.watch(t, task, home)
				to := steps[child] % 3
				handle, call := task.In(fmt.Sprint(to)), func(task *sched.Task) { node(task, to, child) }
				switch steps[child] / 3 {
				case 0:
					sched.Join(handle, nothing, call)
				case 1:
					_, _ = sched.Async(handle, func(task *sched.Task) (int, error) { call(task); return 0, nil }).Get(task.Context())
				case 2:
					m.Lock()
					sched.Yield()
					m.Unlock()
					fallthrough
				default:
					handle.Apply(call)
				}
			}
			r.watch(t, task, home)
		}
		rt, err := sched.New(opts...)
		require.NoError(t, err)
		const trees = 4
		require.NoError(t, rt.Run(t.Context(), func(task *sched.Task) error {
			for range trees {
				task.In("0").Apply(func(task *sched.Task) { node(task, 0, 0) })
			}
			return nil
		}))
		require.NoError(t, rt.Close())
		require.EqualValues(t, trees*len(steps), referees[0].finished.Load()+referees[1].finished.Load()+referees[2].finished.Load())
		permits, err := rt.Snapshot().Value("/classes/count/instantaneous/workers")
		require.NoError(t, err)
		require.Zero(t, permits)
		handOvers, err := rt.Snapshot().Value("/threads/count/spares")
		require.NoError(t, err)
		for i := range referees {
			require.True(t, !referees[i].offWorker.Load() || handOvers > 0, "a task left its worker without a hand-over")
		}
	})
}

func TestAFileAdjustsTheClasses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "spindle.toml")
	require.NoError(t, os.WriteFile(path, []byte("[class.io]\nmax-concurrent = 2\n[class.default]\nexclude = [0]\n"), 0o600))
	main := mainOf(func(*sched.Task) error { return nil }, sched.Classes(sched.Class{Name: "io", MaxConcurrent: 1}))
	t.Run("limits", func(t *testing.T) {
		got := testenv.NewChild(t, main, "--config="+path, "--threads=4", "--print-counter=/classes/count/limit@*").Outcome(t)
		require.Regexp(t, `^\S+@default,\S+,3\n\S+@io,\S+,2\n$`, got.Stdout)
	})
	t.Run("no worker is left", func(t *testing.T) {
		got := testenv.NewChild(t, main, "--config="+path, "--threads=1").Outcome(t)
		require.Equal(t, 2, got.Status)
		require.Contains(t, got.Stderr, `spindle.toml:3: no worker may run class "default"`)
	})
}
