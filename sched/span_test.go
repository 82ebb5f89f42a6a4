package sched_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// spend puts hours on the caller's path, beside which the real time does not count.
func spend(hours int) { span.Waited(clock.Now() - int64(hours)*int64(time.Hour)) }

func hoursOf(t *testing.T, rt *sched.Runtime, name string) int {
	return int(time.Duration(testenv.Value(t, rt.Snapshot(), name)) / time.Hour)
}

func onMeasuredRuntimes(t *testing.T, test func(*sched.Runtime)) {
	for _, workers := range []int{1, 2, 8} {
		rt := open(t, workers, sched.MeasureSpan(true))
		test(rt)
		require.NoError(t, rt.Close())
	}
}

func after(t *sched.Task, hours int, then func()) {
	t.Apply(func(*sched.Task) {
		spend(hours)
		then()
	})
}

func futureAfter(t *sched.Task, hours int) *sched.Future[int] {
	return sched.Async(t, func(*sched.Task) (int, error) {
		spend(hours)
		return hours, nil
	})
}

func TestSpanFollowsEveryKindOfDependence(t *testing.T) {
	// Each has side work of 3 and 5 hours. The root does 1 before and 2 after.
	for name, c := range map[string]struct {
		span int
		root func(context.Context, *sched.Task)
	}{
		"apply": {6, func(_ context.Context, t *sched.Task) { after(t, 3, func() {}); after(t, 5, func() {}) }},
		"fork": {8, func(_ context.Context, t *sched.Task) {
			sched.Join(t, func(*sched.Task) { spend(3) }, func(*sched.Task) { spend(5) })
		}},
		"fork by a derived handle": {8, func(_ context.Context, t *sched.Task) {
			sched.Join(t.Named("other"), func(*sched.Task) { spend(5) }, func(*sched.Task) { spend(3) })
		}},
		"futures": {8, func(ctx context.Context, t *sched.Task) {
			long, short := futureAfter(t, 5), futureAfter(t, 3)
			_, _ = long.Get(ctx)
			_, _ = short.Get(ctx)
		}},
		"all": {8, func(ctx context.Context, t *sched.Task) {
			_, _ = sched.WhenAll(futureAfter(t, 3), futureAfter(t, 5), futureAfter(t, 3)).Get(ctx)
		}},
		"then": {11, func(ctx context.Context, t *sched.Task) {
			_, _ = sched.Then(t, futureAfter(t, 5), func(*sched.Task, int) (int, error) { spend(3); return 0, nil }).Get(ctx)
		}},
		"promise": {8, func(ctx context.Context, t *sched.Task) {
			var p sched.Promise[int]
			after(t, 5, func() { p.Fulfil(0, nil) })
			spend(3)
			_, _ = p.Future().Get(ctx)
		}},
		"event": {8, func(ctx context.Context, t *sched.Task) {
			var e lock.Event
			after(t, 5, e.Set)
			spend(3)
			_ = e.Wait(ctx)
		}},
		"wait group": {8, func(_ context.Context, t *sched.Task) {
			var g lock.WaitGroup
			g.Add(3)
			for _, hours := range []int{3, 5, 3} {
				after(t, hours, g.Done)
			}
			g.Wait()
		}},
		"barrier": {13, func(ctx context.Context, t *sched.Task) {
			b := lock.NewBarrier(2)
			rounds := func(first, second int) {
				spend(first)
				_ = b.Wait(ctx)
				spend(second)
				_ = b.Wait(ctx)
			}
			t.Apply(func(*sched.Task) { rounds(3, 5) })
			rounds(5, 3)
		}},
		"channel": {16, func(ctx context.Context, t *sched.Task) {
			c := lock.NewChan[int](2)
			after(t, 3, func() { _ = c.Send(ctx, 0); spend(3); _ = c.Send(ctx, 0); c.Close() })
			for range c.All(ctx) {
				spend(5)
			}
		}},
		"loop": {8, func(ctx context.Context, _ *sched.Task) {
			_ = par.For(ctx, 50, func(i int) { spend(3 + i%3) })
		}},
		"sequence": {8, func(ctx context.Context, _ *sched.Task) {
			_ = par.ForEachSeq(ctx, slices.Values([]int{3, 5, 3, 4, 3, 4, 3, 4}), spend)
		}},
		"group": {8, func(ctx context.Context, _ *sched.Task) {
			g, _ := par.WithContext(ctx)
			for _, hours := range []int{3, 5, 3} {
				g.Go(func() error { spend(hours); return nil })
			}
			_ = g.Wait()
		}},
		"a mutex is none": {6, func(_ context.Context, t *sched.Task) {
			var m lock.Mutex
			for _, hours := range []int{3, 5} {
				t.Apply(func(*sched.Task) { m.Lock(); spend(hours); m.Unlock() })
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onMeasuredRuntimes(t, func(rt *sched.Runtime) {
				run(t, rt, func(task *sched.Task) {
					spend(1)
					c.root(task.Context(), task)
					spend(2)
				})
				assert.Equal(t, c.span, hoursOf(t, rt, "/span/time/span"))
			})
		})
	}
}

// A shape is a series-parallel program: its own hours, two parts side by side, and one after them.
type shape struct {
	hours, how        int
	left, right, next *shape
}

func randomShape(r *rand.Rand, depth int) *shape {
	if depth == 0 || r.IntN(6) == 0 {
		return nil
	}
	return &shape{r.IntN(10), r.IntN(3), randomShape(r, depth-1), randomShape(r, depth-1), randomShape(r, depth-1)}
}

func (s *shape) span() int {
	if s == nil {
		return 0
	}
	return s.hours + max(s.left.span(), s.right.span()) + s.next.span()
}

func (s *shape) run(t *sched.Task) {
	if s == nil {
		return
	}
	switch spend(s.hours); s.how {
	case 0:
		sched.Join(t, s.left.run, s.right.run)
	case 1:
		left := sched.Async(t, func(t *sched.Task) (int, error) { s.left.run(t); return 0, nil })
		s.right.run(t)
		_, _ = left.Get(t.Context())
	default:
		_ = sched.Run(t.Context(), func(t *sched.Task) error { t.Apply(s.left.run); s.right.run(t); return nil })
	}
	s.next.run(t)
}

func TestSpanOfRandomPrograms(t *testing.T) {
	for seed := range uint64(testenv.Scaled(20)) {
		program := randomShape(rand.New(rand.NewPCG(seed, 0)), 5)
		onMeasuredRuntimes(t, func(rt *sched.Runtime) {
			run(t, rt, program.run)
			require.Equal(t, program.span(), hoursOf(t, rt, "/span/time/span"), "seed %d", seed)
		})
	}
}

func TestSpanNamesTheCriticalPathAndChainsRuns(t *testing.T) {
	onMeasuredRuntimes(t, func(rt *sched.Runtime) {
		for range 2 {
			run(t, rt, func(task *sched.Task) {
				after(task.Named("short"), 3, func() {})
				task.Named("first").Apply(func(task *sched.Task) {
					spend(4)
					after(task.Named("second"), 1, func() {})
				})
			})
		}
		assert.Equal(t, 10, hoursOf(t, rt, "/span/time/span"))
		assert.Equal(t, 8, hoursOf(t, rt, "/span/time/span@first"))
		assert.Equal(t, 2, hoursOf(t, rt, "/span/time/span@second"))
	})
}

// Such things as a package's Once outlive the runtime that first used them.
func TestSpanLeavesOutThePathsOfAnEarlierRuntime(t *testing.T) {
	var once lock.Once
	var group lock.WaitGroup
	var cached *sched.Future[int]
	const hours = 3
	inOnce := hours // only the first runtime calls its function
	onMeasuredRuntimes(t, func(rt *sched.Runtime) {
		run(t, rt, func(task *sched.Task) {
			once.Do(func() { cached = futureAfter(task, hours); spend(hours) })
			_, _ = cached.Get(task.Context())
		})
		assert.Equal(t, inOnce, hoursOf(t, rt, "/span/time/span"))
		run(t, rt, func(task *sched.Task) {
			group.Add(1)
			after(task, hours, group.Done)
			group.Wait()
			spend(1)
		})
		assert.Equal(t, inOnce+hours+1, hoursOf(t, rt, "/span/time/span"))
		inOnce = 0
	})
}

func TestWorkIsTheTimeInTasksAndOutsideThem(t *testing.T) {
	rt := open(t, 1, sched.MeasureSpan(true), sched.Bind(sched.BindNone)) // a pinned worker would leave out its waits for the CPU
	outside := testenv.Burn(5 * time.Millisecond)
	var inside atomic.Int64
	run(t, rt, func(task *sched.Task) {
		var gate lock.Latch
		for range 10 {
			task.Apply(func(task *sched.Task) {
				inside.Add(int64(testenv.Burn(time.Millisecond)))
				sched.Yield() // the others' time is not its own
				_ = gate.Wait(task.Context())
			})
		}
	})
	require.NoError(t, rt.Close())
	s := rt.Snapshot()
	work, serial := testenv.Value(t, s, "/span/time/work"), testenv.Value(t, s, "/span/time/span@"+span.Outside)
	assert.GreaterOrEqual(t, float64(serial), 0.99*float64(outside))
	assert.GreaterOrEqual(t, float64(work-serial), 0.99*float64(inside.Load()))
	assert.LessOrEqual(t, work-serial, total(t, s, "time/cumulative"))
	assert.Equal(t, 100*work/testenv.Value(t, s, "/span/time/span"), testenv.Value(t, s, "/span/parallelism"))
}

func TestSpanIsAbsentUnlessAskedFor(t *testing.T) {
	_, err := open(t, 1).Snapshot().Value("/span/parallelism")
	require.ErrorIs(t, err, counters.ErrUnavailable)
	require.ErrorContains(t, err, "--measure-span")
}
