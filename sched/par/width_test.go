package par_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// A gauge finds the most calls that were in progress at once.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) during(f func()) {
	g.add(1)
	defer g.add(-1)
	f()
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
}

// forms calls a body 64 times in each way that has a width.
var forms = map[string]func(ctx context.Context, body func(), opts ...par.Option) error{
	"For": func(ctx context.Context, body func(), opts ...par.Option) error {
		return par.For(ctx, 64, func(int) { body() }, opts...)
	},
	"MapReduce": func(ctx context.Context, body func(), opts ...par.Option) error {
		return errorOf(par.MapReduce(ctx, 64, 0, func(int) int { body(); return 0 }, add, opts...))
	},
	"Filter": func(ctx context.Context, body func(), opts ...par.Option) error {
		return errorOf(par.Filter(ctx, upTo(64), func(int) bool { body(); return true }, opts...))
	},
	"ForEachSeq": func(ctx context.Context, body func(), opts ...par.Option) error {
		return par.ForEachSeq(ctx, slices.Values(upTo(64)), func(int) { body() }, opts...)
	},
	"MapSeq": func(ctx context.Context, body func(), opts ...par.Option) error {
		return errorOf(collect(par.MapSeq(ctx, slices.Values(upTo(64)), func(int) int { body(); return 0 }, opts...)))
	},
}

func TestBodiesThatWaitKeepTheirPlaces(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		workers := par.Workers(ctx)
		for way, wait := range map[string]func(){
			"blocked":   func() { time.Sleep(200 * time.Microsecond) },
			"suspended": func() { assert.NoError(t, sched.Sleep(ctx, 200*time.Microsecond)) },
		} {
			for name, form := range forms {
				var g gauge
				require.NoError(t, form(ctx, func() { g.during(wait) }))
				require.LessOrEqual(t, g.peak, workers, "%s, %s", name, way)
			}
			var inner gauge
			var values sched.Local[int]
			require.NoError(t, par.For(ctx, 12, func(int) {
				values.With(func(*int) { assert.NoError(t, par.For(ctx, 12, func(int) { inner.during(wait) })) })
			}))
			require.LessOrEqual(t, inner.peak, 2*workers, "nested, %s", way)
			require.LessOrEqual(t, len(slices.Collect(values.All())), 2*workers+1)
		}
	})
}

func TestALimitIsReachedAndNotPassed(t *testing.T) {
	const limit = 16
	ctx, _ := open(t, 1)
	for name, form := range forms {
		var g gauge
		var arrived atomic.Int64
		full := make(chan struct{})
		require.NoError(t, form(ctx, func() {
			g.during(func() {
				if arrived.Add(1) == limit {
					close(full)
				}
				<-full
			})
		}, par.Limit(limit)))
		require.Equal(t, limit, g.peak, name)
		require.ErrorContains(t, form(ctx, func() {}, par.Limit(0)), name+" with a limit of 0")
	}
}

func TestACallThatCannotStartReturnsWhenItsContextIsDone(t *testing.T) {
	ctx, rt := open(t, 1, sched.Classes(sched.Class{Name: "default", MaxConcurrent: 1}))
	inside, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	require.NoError(t, rt.Apply(func(*sched.Task) { close(inside); <-release }))
	<-inside
	for name, form := range forms {
		brief, cancel := context.WithTimeout(ctx, time.Millisecond)
		require.ErrorIs(t, form(brief, func() { t.Error("the class is full") }), context.DeadlineExceeded, name)
		cancel()
	}
}

func TestAnIdleWorkerTakesTheRestOfAPiece(t *testing.T) {
	ctx, _ := open(t, 2)
	var dear gauge
	var shared atomic.Bool
	const first, neighbours = 600_000, 2000 // they lie in one step, and cost nothing once two have met
	require.NoError(t, par.For(ctx, 1_000_000, func(i int) {
		if i >= first && i < first+neighbours && !shared.Load() {
			dear.during(func() {
				time.Sleep(5 * time.Millisecond)
				dear.mu.Lock()
				defer dear.mu.Unlock()
				shared.Store(dear.peak > 1)
			})
		}
	}))
	require.Equal(t, 2, dear.peak)
}

func TestEveryFunctionOfAGroupRunsAtOnce(t *testing.T) {
	ctx, _ := open(t, 1)
	g, ctx := par.WithContext(ctx)
	for range 8 { // a search in which the last one wins
		g.Go(func() error {
			for ctx.Err() == nil {
				runtime.Gosched()
			}
			return nil
		})
	}
	g.Go(func() error { return errBody })
	require.Same(t, errBody, g.Wait())
}

func TestASlowConsumerHoldsASequenceBack(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		var source endless
		consumed, ahead := int64(0), int64(8*par.Workers(ctx))
		for _, err := range par.MapSeq(ctx, source.all, identity) {
			require.NoError(t, err)
			if consumed++; consumed%500 == 0 {
				testenv.Await(t, "it reads ahead", func() bool { return source.read.Load() > consumed })
			}
			if require.LessOrEqual(t, source.read.Load(), consumed+ahead); consumed == 2000 {
				break
			}
		}
	})
}

func TestGroupsInOneBubbleAfterAnother(t *testing.T) {
	for range 3 {
		synctest.Test(t, func(t *testing.T) {
			var g par.Group
			g.Go(func() error { return sched.Sleep(t.Context(), time.Hour) })
			require.NoError(t, g.Wait())
		})
	}
}
