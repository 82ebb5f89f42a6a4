package sched_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	parsed "golang.org/x/exp/trace"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// move suspends the caller until another worker resumes it: a new task takes
// the caller's worker, and keeps it.
func move(t *testing.T, task *sched.Task) {
	t.Helper()
	from := task.Worker()
	for moved := false; !moved; moved = task.Worker() != from {
		var left lock.Event
		var resumed atomic.Bool
		task.Named("").Apply(func(holder *sched.Task) {
			left.Set()
			holdUntil(func() bool { return resumed.Load() || holder.Worker() != from })
		})
		assert.NoError(t, left.Wait(context.Background()))
		resumed.Store(true)
	}
}

func hasFrame(s *profile.Sample, function string) bool {
	return slices.ContainsFunc(s.Location, func(l *profile.Location) bool {
		return slices.ContainsFunc(l.Line, func(l profile.Line) bool { return strings.HasSuffix(l.Function.Name, "."+function) })
	})
}

// compute spends its time in Go code, where the profiler can always walk the stack.
func compute() {
	var x uint32
	for start := time.Now(); time.Since(start) < someSamples; {
		for range 100_000 {
			x = x*1664525 + 1013904223
		}
	}
	runtime.KeepAlive(x)
}

const someSamples = 30 * time.Millisecond

func beforeTheWait() { compute() }
func afterTheMove()  { compute() }
func inAFuture()     { compute() }
func withoutAName()  { compute() }

func profiledTask(t *testing.T, task *sched.Task) {
	beforeTheWait()
	move(t, task)
	afterTheMove()
	_, err := sched.Async(task, func(*sched.Task) (int, error) { inAFuture(); return 0, nil }).Get(task.Context())
	task.Fail(err)
	task.Named("").Apply(func(*sched.Task) { withoutAName() })
}

func TestACPUProfileFollowsATask(t *testing.T) {
	for _, bind := range []sched.Binding{sched.BindScatter, sched.BindNone} {
		t.Run(string(bind), func(t *testing.T) {
			for _, annotate := range []bool{false, true} {
				rt := open(t, 2, sched.Bind(bind), sched.AnnotateTasks(annotate))
				var name []string
				if annotate {
					name = []string{"parse"}
				}
				want := map[string][]string{"beforeTheWait": name, "afterTheMove": name, "inAFuture": name, "withoutAName": nil}
				sampled := map[string]bool{}
				// A busy machine gives few samples, so this goes on until each function has one.
				testenv.Await(t, "every function has a sample", func() bool {
					var out bytes.Buffer
					require.NoError(t, pprof.StartCPUProfile(&out))
					run(t, rt, func(task *sched.Task) {
						task.Named("parse").Apply(func(task *sched.Task) { profiledTask(t, task) })
					})
					pprof.StopCPUProfile()
					p, err := profile.Parse(&out)
					require.NoError(t, err)
					for _, s := range p.Sample {
						for function, label := range want {
							if hasFrame(s, function) {
								sampled[function] = true
								require.Equal(t, label, s.Label["task"], function)
							}
						}
						if hasFrame(s, "beforeTheWait") || hasFrame(s, "afterTheMove") {
							require.True(t, hasFrame(s, "profiledTask"), "the stack reaches the task's function")
						}
					}
					return len(sampled) == len(want)
				})
			}
		})
	}
}

// ownLabels returns the caller's profiler labels. Calls must not overlap.
func ownLabels(t *testing.T) map[string][]string {
	var out bytes.Buffer
	assert.NoError(t, pprof.Lookup("goroutine").WriteTo(&out, 0))
	if p, err := profile.Parse(&out); assert.NoError(t, err) {
		for _, s := range p.Sample {
			if hasFrame(s, "ownLabels") {
				return s.Label
			}
		}
	}
	assert.Fail(t, "the goroutine profile lacks its caller")
	return nil
}

func TestEachNamedTaskHasItsOwnLabel(t *testing.T) {
	rt := open(t, 1, sched.AnnotateTasks(true))
	var one lock.Mutex
	expect := func(name string) {
		want := map[string][]string{"task": {name}, "request": {"7"}}
		if name == "" {
			if delete(want, "task"); goruntime.ReadsLabels { // they are then the caller's, not the context's
				want = nil
			}
		}
		one.Lock()
		defer one.Unlock()
		assert.Equal(t, want, ownLabels(t))
	}
	ctx := pprof.WithLabels(sched.WithRuntime(t.Context(), rt), pprof.Labels("request", "7"))
	require.NoError(t, sched.Run(ctx, func(task *sched.Task) error {
		for _, name := range []string{"a", "a", "a", "", "b", "", "", "a"} {
			task.Named(name).Apply(func(task *sched.Task) {
				expect(name)
				pprof.Do(task.Context(), pprof.Labels("left", "behind"), func(context.Context) {})
			})
		}
		task.Named("waits").Apply(func(task *sched.Task) {
			sched.Yield()
			expect("waits")
			sched.Join(task.Named("halves"), func(*sched.Task) { expect("halves") }, func(*sched.Task) { expect("halves") })
			task.Fail(par.For(sched.WithName(task.Context(), "loop"), 2, func(int) { expect("loop") }))
			task.Fail(sched.Blocking(task.Context(), func() error { expect("waits"); return nil }))
			expect("waits")
		})
		return nil
	}))
}

func TestWhoDecidesOnAnnotations(t *testing.T) {
	for _, c := range []struct {
		option         bool
		variable, args string
		want           bool
	}{
		{false, "", "", false},
		{true, "", "", true},
		{false, "1", "", true},
		{true, "0", "", false},
		{false, "", "--annotate-tasks", true},
		{true, "1", "--annotate-tasks=false", false},
	} {
		t.Setenv("SPINDLE_ANNOTATE_TASKS", c.variable)
		fs := flag.NewFlagSet("", flag.ContinueOnError)
		flags := sched.RegisterFlags(fs)
		require.NoError(t, fs.Parse(strings.Fields(c.args)))
		stop, err := flags.Start(sched.AnnotateTasks(c.option))
		require.NoError(t, err)
		assert.NoError(t, sched.Run(sched.WithName(t.Context(), "root"), func(*sched.Task) error {
			assert.Equal(t, c.want, ownLabels(t)["task"] != nil, c)
			return nil
		}))
		require.NoError(t, stop())
	}
}

// traced runs program under the tracer. For each log entry, it returns the regions
// around it under the entry's message, and it counts the regions of each name.
func traced(t *testing.T, program func()) (logs map[string][]string, regions map[string]int) {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, trace.Start(&out))
	func() {
		defer trace.Stop()
		program()
	}()
	reader, err := parsed.NewReader(&out) // it checks the order of all events
	require.NoError(t, err)
	logs, regions = map[string][]string{}, map[string]int{}
	inside := map[parsed.GoID][]string{}
	for {
		event, err := reader.ReadEvent()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		switch g := event.Goroutine(); event.Kind() {
		case parsed.EventRegionBegin:
			inside[g] = append(inside[g], event.Region().Type)
			regions[event.Region().Type]++
		case parsed.EventRegionEnd:
			require.NotEmpty(t, inside[g], "a region ends where it began")
			inside[g] = inside[g][:len(inside[g])-1]
		case parsed.EventLog:
			message := event.Log().Message
			logs[message] = append(logs[message], strings.Join(inside[g], "/"))
			frames := slices.Collect(event.Stack().Frames())
			require.Contains(t, frames[0].Func, "sched_test.", "the stack begins in the task")
		}
	}
	for _, left := range inside {
		require.Empty(t, left, "every region ends")
	}
	return logs, regions
}

func TestAnExecutionTraceFollowsATask(t *testing.T) {
	const tasks = 20
	program := func(t *testing.T, rt *sched.Runtime) {
		ctx := t.Context()
		run(t, rt, func(task *sched.Task) {
			task.Named("mover").Apply(func(task *sched.Task) {
				defer trace.StartRegion(ctx, "own").End()
				for range 3 {
					move(t, task)
					trace.Log(ctx, "", "moved")
				}
			})
		})
		run(t, rt, func(task *sched.Task) {
			for range tasks {
				task.Named("row").Apply(func(*sched.Task) { trace.Log(ctx, "", "in a row") })
			}
			task.Named("yields").Apply(func(*sched.Task) { sched.Yield(); runtime.GC(); trace.Log(ctx, "", "yielded") })
			task.Apply(func(*sched.Task) { trace.Log(ctx, "", "nameless") })
		})
		for name, fail := range map[string]func(){"panics": func() { panic("traced") }, "exits": runtime.Goexit} {
			require.Error(t, rt.Run(sched.WithName(ctx, name), func(*sched.Task) error { fail(); return nil }))
		}
		require.NoError(t, rt.Close())
	}
	for _, bind := range []sched.Binding{sched.BindScatter, sched.BindNone} {
		t.Run(string(bind), func(t *testing.T) {
			logs, regions := traced(t, func() { program(t, open(t, 2, sched.Bind(bind))) })
			require.Equal(t, map[string]int{"own": 1}, regions)
			require.Equal(t, []string{"own", "own", "own"}, logs["moved"])

			logs, regions = traced(t, func() { program(t, open(t, 2, sched.Bind(bind), sched.AnnotateTasks(true))) })
			require.Equal(t, map[string]int{"own": 1, "mover": 1, "row": tasks, "yields": 1, "panics": 1, "exits": 1}, regions)
			require.Equal(t, map[string][]string{
				"moved":    slices.Repeat([]string{"mover/own"}, 3),
				"in a row": slices.Repeat([]string{"row"}, tasks),
				"yielded":  {"yields"},
				"nameless": {""},
			}, logs)
		})
	}
}

func TestAFutureThatRunsInPlaceIsPartOfItsCallersRegion(t *testing.T) {
	rt := open(t, 1, sched.AnnotateTasks(true))
	logs, regions := traced(t, func() {
		ctx := sched.WithName(t.Context(), "caller")
		require.NoError(t, rt.Run(ctx, func(task *sched.Task) error {
			for _, handle := range []*sched.Task{task, task.Named("other")} {
				_, err := sched.Async(handle, func(*sched.Task) (int, error) {
					trace.Log(ctx, "", "future")
					return 0, nil
				}).Get(task.Context())
				task.Fail(err)
				trace.Log(ctx, "", "afterwards")
			}
			return nil
		}))
	})
	require.Equal(t, map[string][]string{"future": {"caller", "other"}, "afterwards": {"caller", "caller"}}, logs)
	require.Equal(t, 1, regions["other"])
}

func TestATraceMayBeginAndEndInsideATask(t *testing.T) {
	pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
		var started, stop atomic.Bool
		var rounds atomic.Int64
		end := begin(t, rt, func(task *sched.Task) {
			for started.Store(true); !stop.Load(); rounds.Add(1) {
				move(t, task)
				trace.Log(task.Context(), "", "moved")
			}
		})
		defer end()
		defer stop.Store(true)
		holdUntil(started.Load)
		logs, _ := traced(t, func() {
			before := rounds.Load()
			testenv.Await(t, "the task has moved", func() bool { return rounds.Load() > before+1 })
		})
		require.NotEmpty(t, logs["moved"])
	})
}

func suspendedTask(t *sched.Task, until *lock.Event) { t.Fail(until.Wait(t.Context())) }

func runningTask(started, until *atomic.Bool) {
	started.Store(true)
	holdUntil(until.Load)
}

func TestAGoroutineDumpShowsRunningAndSuspendedTasks(t *testing.T) {
	const waiting = 3
	pinnedOrNot(t, 1, func(t *testing.T, rt *sched.Runtime) {
		var wake lock.Event
		var started, stop atomic.Bool
		defer begin(t, rt, func(task *sched.Task) {
			for range waiting {
				sched.Apply(task, suspendedTask, &wake)
			}
		})()
		defer wake.Set()
		awaitSuspended(t, rt, waiting)
		defer begin(t, rt, func(*sched.Task) { runningTask(&started, &stop) })()
		defer stop.Store(true)
		holdUntil(started.Load)

		var dump strings.Builder
		require.NoError(t, pprof.Lookup("goroutine").WriteTo(&dump, 2))
		count := func(pattern string) int { return len(regexp.MustCompile(pattern).FindAllString(dump.String(), -1)) }
		assert.Equal(t, waiting, count(`\[coroutine.*\n(.+\n)+.*\(\*Event\)\.Wait.*\n.+\n.*\.suspendedTask\(.*\n.*tools_test.go`), dump.String())
		assert.Equal(t, 1, count(`\.runningTask\(.*\n.*tools_test.go`), dump.String())
	})
}

//go:noinline
func culprit() { panic("seen in the stack") }

//go:noinline
func accomplice() { culprit() }

var usersFramesFirst = regexp.MustCompile(`seen in the stack\s+goroutine \d+ .*\n.*\.culprit\(.*\n.*tools_test.go:\d+.*\n.*\.accomplice\(`)

func TestAPanicsStackBeginsWithTheUsersFrames(t *testing.T) {
	check := func(name string, root func(*testing.T, *sched.Task) error) {
		t.Run(name, func(t *testing.T) {
			pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
				err := rt.Run(t.Context(), func(task *sched.Task) error { return root(t, task) })
				require.ErrorAs(t, err, new(*sched.PanicError))
				require.Regexp(t, usersFramesFirst, err.Error())
			})
		})
	}
	check("after a move", func(t *testing.T, task *sched.Task) error { move(t, task); accomplice(); return nil })
	check("Blocking", func(_ *testing.T, task *sched.Task) error {
		return sched.Blocking(task.Context(), func() error { accomplice(); return nil })
	})
	for name, both := range twoAtOnce {
		if name == "WaitGroup.Go" { // as with sync's, a panic ends the process
			continue
		}
		for failing := range 2 {
			check(name, func(_ *testing.T, task *sched.Task) error {
				attend := overlapping()
				return both(task, func(i int) {
					if attend(i); i == failing {
						accomplice()
					}
				})
			})
		}
	}
	t.Run("outside any Run", func(t *testing.T) {
		outcome := testenv.NewChild(t, func() {
			rt := open(t, 1)
			_ = errors.Join(rt.Apply(func(*sched.Task) { accomplice() }), rt.Close())
		}).Outcome(t)
		require.Equal(t, 2, outcome.Status)
		require.Regexp(t, usersFramesFirst, outcome.Stderr)
	})
}

//go:noinline
func leak(*sched.Task) { <-make(chan struct{}) }

func TestTheGoroutineLeakProfileNamesOnlyLeaksAndStopsNothing(t *testing.T) {
	leaks := pprof.Lookup("goroutineleak")
	if leaks == nil {
		t.Skip("needs Go 1.27")
	}
	child := testenv.NewChild(t, func() {
		rt := must(sched.New(sched.Workers(1)))
		work := func() {
			assert.NoError(t, rt.Run(context.Background(), func(task *sched.Task) error {
				applyMany(task, 10, func(task *sched.Task) { task.Fail(sched.Sleep(task.Context(), time.Microsecond)) })
				return nil
			}))
		}
		work()
		assert.NoError(t, rt.Apply(leak))
		for text := new(strings.Builder); !strings.Contains(text.String(), "sched_test.leak"); {
			assert.NoError(t, leaks.WriteTo(text, 1))
		}
		work() // the worker must be taken from a goroutine that is marked as leaked
		assert.NoError(t, leaks.WriteTo(os.Stdout, 1))
	})
	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.Contains(t, got.Stdout, "goroutineleak profile: total 1\n")
	require.Contains(t, got.Stdout, "sched_test.leak")
}
