package par_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func TestLoopsVisitEveryIndexOnce(t *testing.T) {
	property(t, 2001, func(ctx context.Context, t *rapid.T, items []int) {
		n, grain := len(items), par.Grain(rapid.IntRange(0, len(items)+2).Draw(t, "grain"))
		visits := make([]int, n)
		visit := func(i int) { visits[i]++ }
		visitAll := func(lo, hi int) {
			for i := lo; i < hi; i++ {
				visit(i)
			}
		}
		try := func(_ context.Context, i int) error { visit(i); return nil }
		tryAll := func(_ context.Context, lo, hi int) error { visitAll(lo, hi); return nil }
		errs := []error{
			par.For(ctx, n, visit), par.Range(ctx, n, visitAll), par.TryFor(ctx, n, try), par.TryRange(ctx, n, tryAll),
			par.For(ctx, n, visit, grain), par.Range(ctx, n, visitAll, grain), par.TryFor(ctx, n, try, grain), par.TryRange(ctx, n, tryAll, grain),
			par.ForEach(ctx, upTo(n), visit), par.TryForEach(ctx, upTo(n), try),
		}
		same(t, make([]error, len(errs)), errs)
		same(t, generate(n, func(int) int { return len(errs) }), visits)
	})
}

func TestMapMatchesASerialLoop(t *testing.T) {
	property(t, 1001, func(ctx context.Context, t *rapid.T, items []int) {
		want := generate(len(items), func(i int) string { return strconv.Itoa(items[i]) })
		texts, err := par.Map(ctx, items, strconv.Itoa)
		require.NoError(t, err)
		same(t, want, texts)

		numbers, err := par.TryMap(ctx, texts, func(_ context.Context, text string) (int, error) { return strconv.Atoi(text) })
		require.NoError(t, err)
		same(t, items, numbers)
	})
}

func TestGrainCutsOneLoopOnly(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		ends := make([]int, 4)
		require.NoError(t, par.TryRange(ctx, 200, func(ctx context.Context, lo, hi int) error {
			ends[lo/64] = hi
			return par.Range(ctx, 64, func(lo, hi int) { assert.Less(t, hi-lo, 64, "a timed loop starts small") })
		}, par.Grain(64)))
		assert.Equal(t, []int{64, 128, 192, 200}, ends)
	})
}

func TestAnErrorStopsThePiecesUnderWay(t *testing.T) {
	ctx, _ := open(t, 2)
	var second lock.Event
	var calls atomic.Int64
	err := par.TryFor(ctx, 2000, func(ctx context.Context, _ int) error {
		if calls.Add(1) == 1 {
			assert.NoError(t, second.Wait(t.Context()))
			return errBody
		}
		second.Set()
		<-ctx.Done()
		return nil
	}, par.Grain(1000))
	assert.Same(t, errBody, err)
	assert.EqualValues(t, 2, calls.Load())
}

func TestCancellationCountsTheDroppedPieces(t *testing.T) {
	ctx, rt := open(t, 1)
	ctx, cancel := context.WithCancelCause(ctx)
	var ran atomic.Int32
	err := par.For(ctx, 1_000_000, func(int) {
		if ran.Add(1) == 500_000 {
			cancel(errGivenUp)
		}
	}, par.Grain(1))
	assert.Same(t, errGivenUp, err)
	assert.EqualValues(t, 500_000, ran.Load())
	assert.Positive(t, threads(t, rt, "count/cancelled"))
}

func TestAFinishedLoopBeatsADoneContext(t *testing.T) {
	ctx, _ := open(t, 1)
	ctx, cancel := context.WithCancel(ctx)
	assert.NoError(t, par.For(ctx, 1, func(int) { cancel() }))
	assert.NoError(t, par.For(ctx, 0, func(int) { t.Error("an empty loop ran") }))
}

func TestLoopsNest(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		var leaves atomic.Int64
		var descend func(ctx context.Context, depth int) error
		descend = func(ctx context.Context, depth int) error {
			if depth == 0 {
				leaves.Add(1)
				return nil
			}
			return par.TryFor(ctx, 5, func(ctx context.Context, _ int) error { return descend(ctx, depth-1) })
		}
		require.NoError(t, descend(ctx, 4))
		assert.EqualValues(t, 5*5*5*5, leaves.Load())
	})
}

func TestALoopUnderALock(t *testing.T) {
	outer, inner := 20+testenv.Scaled(80), testenv.Scaled(200)
	holding := func(l sync.Locker) func(func()) {
		return func(f func()) {
			l.Lock()
			defer l.Unlock()
			f()
		}
	}
	for name, tc := range map[string]struct {
		guard func() func(func())
		loops int
	}{
		"lock.Mutex": {func() func(func()) { return holding(new(lock.Mutex)) }, outer},
		"sync.Mutex": {func() func(func()) { return holding(new(sync.Mutex)) }, outer},
		"sync.Once":  {func() func(func()) { return new(sync.Once).Do }, 1},
	} {
		for _, bind := range []sched.Binding{sched.BindScatter, sched.BindNone} {
			t.Run(name+"/"+string(bind), func(t *testing.T) {
				everywhere(t, func(ctx context.Context, t *testing.T) {
					guard := tc.guard()
					var sum atomic.Int64
					require.NoError(t, par.For(ctx, outer, func(int) {
						guard(func() {
							assert.NoError(t, par.For(ctx, inner, func(i int) {
								if sum.Add(int64(i)); i == inner/2 {
									sched.Yield() // lets another iteration reach the lock
								}
							}))
						})
					}))
					assert.EqualValues(t, tc.loops*inner*(inner-1)/2, sum.Load())
				}, sched.Bind(bind))
			})
		}
	}
}

func TestIterationsRunInParallel(t *testing.T) {
	ctx, _ := open(t, 2)
	require.NoError(t, par.For(ctx, 2, meeting(t)))
}

// meeting returns a function whose first call returns only once a second has begun.
func meeting(t *testing.T) func(int) {
	var arrived atomic.Int64
	return func(int) {
		arrived.Add(1)
		testenv.Await(t, "a second call runs beside the first", func() bool { return arrived.Load() >= 2 })
	}
}
