package par_test

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// numbers yields 0 up to n, or for ever if n is negative.
func numbers(n int) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i := 0; i != n && yield(i, nil); i++ {
			continue
		}
	}
}

func pass(_ context.Context, i int) (int, error) { return i, nil }

func TestPipelineKeepsModesAndBound(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			n, bound := rapid.IntRange(0, 80).Draw(t, "items"), rapid.IntRange(1, 9).Draw(t, "bound")
			modes := rapid.SliceOfN(rapid.SampledFrom([]par.Mode{par.Parallel, par.SerialInOrder, par.SerialAnyOrder}), 0, 4).Draw(t, "modes")
			yieldEvery := rapid.IntRange(1, 100).Draw(t, "yieldEvery")
			var inFlight atomic.Int64
			p := par.Source("source", func(yield func(int, error) bool) {
				for i := range n {
					if inFlight.Add(1) > int64(bound) {
						yield(0, fmt.Errorf("item %d is beyond the bound", i))
						return
					} else if !yield(i, nil) {
						return
					}
				}
			})
			seen, inside := make([][]int, len(modes)), make([]atomic.Int64, len(modes))
			for s, mode := range modes {
				p = par.Pipe(p, fmt.Sprint("stage ", s), mode, func(_ context.Context, value int) (int, error) {
					defer inside[s].Add(-1)
					if inside[s].Add(1) > 1 && mode != par.Parallel {
						return 0, fmt.Errorf("two items in stage %d", s)
					}
					if value%yieldEvery == 0 {
						sched.Yield()
					}
					if mode != par.Parallel {
						seen[s] = append(seen[s], value-s)
					}
					return value + 1, nil
				})
			}
			var last []int
			require.NoError(t, par.Sink(p, "sink", par.SerialInOrder, func(_ context.Context, value int) error {
				last = append(last, value-len(modes))
				inFlight.Add(-1)
				return nil
			}).Run(ctx, bound))
			same(t, upTo(n), last)
			for s, mode := range modes {
				if mode == par.SerialAnyOrder {
					slices.Sort(seen[s])
				}
				if mode != par.Parallel {
					same(t, upTo(n), seen[s])
				}
			}
		})
	})
}

func TestPipelineAnyOrderOvertakes(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		overtaken := make(chan struct{})
		held := par.Pipe(par.Source("source", numbers(2)), "hold", par.Parallel, func(_ context.Context, i int) (int, error) {
			if i == 0 {
				<-overtaken // the first items never run inline
			}
			return i, nil
		})
		var order []int
		require.NoError(t, par.Sink(held, "sink", par.SerialAnyOrder, func(_ context.Context, i int) error {
			if order = append(order, i); i == 1 {
				close(overtaken)
			}
			return nil
		}).Run(ctx, 2))
		require.Equal(t, []int{1, 0}, order)
	})
}

func TestPipelineFlowsWhileItsSourceBlocks(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		replies := make(chan int, 1)
		requests := par.Source("ask", func(yield func(int, error) bool) {
			for i := 0; i < 100 && yield(i, nil); {
				i = <-replies
			}
		})
		require.NoError(t, par.Sink(requests, "reply", par.Parallel, func(_ context.Context, i int) error {
			replies <- i + 1
			return nil
		}).Run(ctx, 0))
	})
}

func TestPipelineStops(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		for _, at := range []int{0, 3, 2000} { // the last is late enough to run inline
			for _, mode := range []par.Mode{par.Parallel, par.SerialInOrder, par.SerialAnyOrder} {
				var open atomic.Int64
				run := func(ctx context.Context, fail func() error) error {
					defer func() { require.Zero(t, open.Load(), "calls that outlive Run") }()
					source := par.Source("source", func(yield func(int, error) bool) {
						open.Add(1)
						defer open.Add(-1)
						numbers(-1)(yield)
					})
					failing := par.Pipe(source, "fail", mode, func(_ context.Context, i int) (int, error) {
						open.Add(1)
						defer open.Add(-1)
						if i == at {
							return 0, fail()
						}
						return i, nil
					})
					return par.Pipe(failing, "after", par.SerialInOrder, pass).Run(ctx, 5)
				}
				require.Equal(t, errBody, run(ctx, func() error { return errBody }))
				require.Equal(t, "snapped", panicOf(t, func() { _ = run(ctx, func() error { panic("snapped") }) }).Value)

				cancellable, cancel := context.WithCancelCause(ctx)
				require.Equal(t, errGivenUp, run(cancellable, func() error { cancel(errGivenUp); return nil }))

				returned := make(chan bool)
				go func() {
					defer close(returned)
					_ = run(ctx, func() error { runtime.Goexit(); return nil })
					returned <- true
				}()
				require.False(t, <-returned)
			}
		}
	})
}

func TestPipelineStopsForItsSource(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		failing := par.Source("source", func(yield func(int, error) bool) { _ = yield(1, nil) && yield(0, errBody) })
		require.Equal(t, errBody, par.Pipe(failing, "pass", par.Parallel, pass).Run(ctx, 0))

		blocked := par.SourceContext("source", func(ctx context.Context) iter.Seq2[int, error] {
			return func(yield func(int, error) bool) {
				yield(1, nil)
				<-ctx.Done()
			}
		})
		require.Equal(t, errBody, par.Sink(blocked, "fail", par.Parallel, func(context.Context, int) error { return errBody }).Run(ctx, 0))
	})
}

func TestPipelineCountsEachCallUnderItsStage(t *testing.T) {
	ctx, rt := open(t, 2)
	const n = 5000
	p := par.Pipe(par.Source("first", numbers(n)), "second", par.Parallel, func(_ context.Context, i int) (int, error) {
		if i == n/2 {
			testenv.Burn(30 * time.Millisecond) // to change between inline and shared
		}
		return i, nil
	})
	require.NoError(t, par.Pipe(p, "third", par.SerialInOrder, pass).Run(ctx, 0))
	for _, name := range []string{"first", "second", "third"} {
		require.EqualValues(t, n, threads(t, rt, "count/cumulative@"+name), name)
	}
	require.EqualValues(t, 3*n, threads(t, rt, "count/cumulative"))
	require.Positive(t, testenv.Value(t, rt.Snapshot(), "/waits/count/waited@pipeline stage third"))
}

func TestPipelinesNest(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		var sum atomic.Int64
		inner := par.Sink(par.Source("inner", numbers(10)), "loop", par.SerialInOrder, func(ctx context.Context, n int) error {
			return par.For(ctx, n, func(int) { sum.Add(1) })
		})
		outer := par.Sink(par.Source("outer", numbers(10)), "run", par.Parallel, func(ctx context.Context, _ int) error { return inner.Run(ctx, 0) })
		inTask(ctx, t, func(ctx context.Context) error { return outer.Run(ctx, 0) })
		require.EqualValues(t, 450, sum.Load())
	})
}

func TestPipelineNamesMistakes(t *testing.T) {
	good := par.Source("source", numbers(1))
	for want, p := range map[string]par.Pipeline[int]{
		"without a source": par.Pipe(par.Pipeline[int]{}, "a", par.Parallel, pass),
		"nil sequence":     par.Pipe(par.Source[int]("a", nil), "b", par.Parallel, pass),
		"no name":          par.Pipe(good, "", par.Parallel, pass),
		"the mode 0":       par.Pipe(good, "a", 0, pass),
		"nil function":     par.Pipe[int, int](good, "a", par.Parallel, nil),
	} {
		require.ErrorContains(t, p.Run(t.Context(), 0), want)
	}
	require.ErrorContains(t, good.Run(t.Context(), -1), "negative")
}
