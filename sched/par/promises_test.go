package par_test

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// A call uses one function of the package on thousands of elements, with a
// user's function that calls step. The Try forms pass on its error.
type call func(ctx context.Context, step func() error) error

// calls has every function that takes a user's function.
var calls = func() map[string]call {
	const n = 3000
	items := randomInts(1, n, n)
	seq := slices.Values(items)
	all := map[string]call{}
	define := func(name string, use func(ctx context.Context, f user) error) {
		all[name] = func(ctx context.Context, step func() error) error { return use(ctx, step) }
	}
	type C = context.Context
	define("For", func(ctx C, f user) error { return par.For(ctx, n, f.visit) })
	define("Range", func(ctx C, f user) error { return par.Range(ctx, n, func(lo, _ int) { f.visit(lo) }, par.Grain(2)) })
	define("ForEach", func(ctx C, f user) error { return par.ForEach(ctx, items, f.visit) })
	define("Map", func(ctx C, f user) error { return errorOf(par.Map(ctx, items, f.convert)) })
	define("Filter", func(ctx C, f user) error { return errorOf(par.Filter(ctx, items, f.keep)) })
	define("Reduce", func(ctx C, f user) error { return errorOf(par.Reduce(ctx, items, 0, f.compare)) })
	define("MapReduce", func(ctx C, f user) error { return errorOf(par.MapReduce(ctx, n, 0, f.convert, add)) })
	define("Scan", func(ctx C, f user) error { return errorOf(par.Scan(ctx, items, f.compare)) })
	define("SortFunc", func(ctx C, f user) error { return par.SortFunc(ctx, slices.Clone(items), f.compare) })
	define("SortStableFunc", func(ctx C, f user) error { return par.SortStableFunc(ctx, slices.Clone(items), f.compare) })
	define("ForEachSeq", func(ctx C, f user) error { return par.ForEachSeq(ctx, seq, f.visit) })
	define("MapSeq", func(ctx C, f user) error { return errorOf(collect(par.MapSeq(ctx, seq, f.convert))) })
	define("MapSeqUnordered", func(ctx C, f user) error { return errorOf(collect(par.MapSeqUnordered(ctx, seq, f.convert))) })
	define("TryFor", func(ctx C, f user) error { return par.TryFor(ctx, n, f.tryVisit) })
	define("TryRange", func(ctx C, f user) error {
		return par.TryRange(ctx, n, func(C, int, int) error { return f() }, par.Grain(2))
	})
	define("TryForEach", func(ctx C, f user) error { return par.TryForEach(ctx, items, f.tryVisit) })
	define("TryMap", func(ctx C, f user) error { return errorOf(par.TryMap(ctx, items, f.tryConvert)) })
	define("TryForEachSeq", func(ctx C, f user) error { return par.TryForEachSeq(ctx, seq, f.tryVisit) })
	define("TryMapSeq", func(ctx C, f user) error { return errorOf(collect(par.TryMapSeq(ctx, seq, f.tryConvert))) })
	define("TryMapSeqUnordered", func(ctx C, f user) error {
		return errorOf(collect(par.TryMapSeqUnordered(ctx, seq, f.tryConvert)))
	})
	return all
}()

// A user gives one step each of the signatures that the package takes.
type user func() error

func (f user) visit(int)                                        { _ = f() }
func (f user) convert(i int) int                                { f.visit(i); return i }
func (f user) keep(i int) bool                                  { return f.convert(i)%2 == 0 }
func (f user) compare(a, b int) int                             { return cmp.Compare(f.convert(a), b) }
func (f user) tryVisit(context.Context, int) error              { return f() }
func (f user) tryConvert(_ context.Context, i int) (int, error) { return i, f() }

func errorOf[T any](_ T, err error) error { return err }

func succeed() error { return nil }

func collect[T any](results iter.Seq2[T, error]) (all []T, err error) {
	for result, failure := range results {
		if err != nil {
			return all, errors.New("a pair came after the error")
		}
		if err = failure; err == nil {
			all = append(all, result)
		}
	}
	return all, err
}

func eachCall(t *testing.T, test func(ctx context.Context, t *testing.T, use call)) {
	t.Helper()
	everywhere(t, func(ctx context.Context, t *testing.T) {
		for name, use := range calls {
			t.Run(name, func(t *testing.T) { test(ctx, t, use) })
		}
	})
}

// tripping returns a step whose hundredth call runs trip, and a check that no call
// is running or comes later.
func tripping(t *testing.T, trip func() error) (step func() error, ended func()) {
	var steps, running atomic.Int64
	var over atomic.Bool
	step = func() error {
		running.Add(1)
		defer running.Add(-1)
		if over.Load() {
			t.Error("a function was called after the return")
		}
		if steps.Add(1) == 100 {
			return trip()
		}
		return nil
	}
	return step, func() {
		over.Store(true)
		assert.Zero(t, running.Load(), "functions still running")
	}
}

func explode() error { panic("boom") }

func TestAPanicReachesTheCaller(t *testing.T) {
	eachCall(t, func(ctx context.Context, t *testing.T, use call) {
		step, ended := tripping(t, explode)
		failure := panicOf(t, func() { _ = use(ctx, step) })
		ended()
		assert.Equal(t, "boom", failure.Value)
		assert.Contains(t, string(failure.Stack), "par_test.explode")
	})
}

func TestAPanicPassesThroughNestedCalls(t *testing.T) {
	eachCall(t, func(ctx context.Context, t *testing.T, use call) {
		step, _ := tripping(t, func() error { return par.For(ctx, 1, func(int) { _ = explode() }) })
		assert.Equal(t, "boom", panicOf(t, func() { _ = use(ctx, step) }).Value)
	})
}

func TestAGoexitReachesTheCaller(t *testing.T) {
	for name, use := range calls {
		t.Run(name, func(t *testing.T) {
			step, ended := tripping(t, func() error { runtime.Goexit(); return nil })
			var caller sync.WaitGroup
			caller.Go(func() {
				_ = use(context.Background(), step)
				assert.Equal(t, "Group", name, "only a Group's caller goes on")
			})
			caller.Wait()
			ended()
		})
	}
}

func TestTryFormsReturnTheFirstError(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		for name, use := range calls {
			if !strings.HasPrefix(name, "Try") {
				continue
			}
			// The second is an error like any other when a function returns it.
			for _, want := range []error{errBody, &sched.PanicError{Value: "of some other Run"}} {
				step, ended := tripping(t, func() error { return want })
				assert.Same(t, want, use(ctx, step), name)
				ended()
			}
		}
	})
}

func TestCancellationReturnsTheCause(t *testing.T) {
	ctx, _ := open(t, 1) // more workers might finish before they notice
	for name, use := range calls {
		for _, cause := range []error{errGivenUp, &sched.PanicError{Value: "of a sibling task"}} {
			ctx, cancel := context.WithCancelCause(ctx)
			step, ended := tripping(t, func() error { cancel(cause); return nil })
			assert.Same(t, cause, use(ctx, step), name)
			ended()
			assert.Same(t, cause, use(ctx, explode), "%s with a context that is done already", name)
		}
	}
}

func TestCallsNestInEachOther(t *testing.T) {
	eachCall(t, func(ctx context.Context, t *testing.T, outer call) {
		step, ended := tripping(t, func() error {
			for _, inner := range []string{"For", "SortFunc", "MapSeq"} {
				assert.NoError(t, calls[inner](context.Background(), succeed), inner)
			}
			return nil
		})
		assert.NoError(t, outer(ctx, step))
		ended()
	})
}

func TestCallsUseTheCallingTasksRuntimeAndTheContextsName(t *testing.T) {
	ctx, rt := open(t, 2)
	for name, use := range calls {
		inTask(ctx, t, func(ctx context.Context) error { return use(sched.WithName(ctx, name), succeed) })
		awaitNamed(t, rt, name)
	}
}

func TestAClosedRuntimeRefusesEveryCall(t *testing.T) {
	ctx, rt := open(t, 1)
	require.NoError(t, rt.Close())
	for name, use := range calls {
		assert.ErrorIs(t, use(ctx, explode), sched.ErrClosed, name)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for name, use := range calls {
		assert.ErrorContains(t, use(nil, explode), "par: "+name+" with a nil context")
	}
	ctx, items := t.Context(), []int{2, 1}
	seq, f := slices.Values(items), user(explode)
	for message, err := range map[string]error{
		"Sort with a nil context":            par.Sort(nil, items), //nolint:staticcheck // the mistake under test
		"For with a negative size, -1":       par.For(ctx, -1, f.visit),
		"MapReduce with a negative size, -2": errorOf(par.MapReduce(ctx, -2, 0, identity, add)),
		"TryFor with a negative grain, -3":   par.TryFor(ctx, 0, f.tryVisit, par.Grain(-3)),
		"ForEachSeq with a nil sequence":     par.ForEachSeq(ctx, nil, f.visit),
		"MapSeq with a nil sequence":         errorOf(collect(par.MapSeq(ctx, nil, identity))),
	} {
		assert.ErrorContains(t, err, "par: "+message)
	}
	for name, err := range map[string]error{
		"For":                par.For(ctx, 0, nil),
		"Range":              par.Range(ctx, 1, nil),
		"TryFor":             par.TryFor(ctx, 1, nil),
		"TryRange":           par.TryRange(ctx, 1, nil),
		"ForEach":            par.ForEach(ctx, items, nil),
		"TryForEach":         par.TryForEach(ctx, items, nil),
		"Map":                errorOf(par.Map[int, int](ctx, items, nil)),
		"TryMap":             errorOf(par.TryMap[int, int](ctx, items, nil)),
		"Filter":             errorOf(par.Filter(ctx, items, nil)),
		"Reduce":             errorOf(par.Reduce(ctx, items, 0, nil)),
		"MapReduce":          errorOf(par.MapReduce(ctx, 1, 0, nil, add)),
		"Scan":               errorOf(par.Scan(ctx, items, nil)),
		"SortFunc":           par.SortFunc(ctx, items, nil),
		"SortStableFunc":     par.SortStableFunc(ctx, items, nil),
		"ForEachSeq":         par.ForEachSeq(ctx, seq, nil),
		"TryForEachSeq":      par.TryForEachSeq(ctx, seq, nil),
		"MapSeq":             errorOf(collect(par.MapSeq[int, int](ctx, seq, nil))),
		"TryMapSeqUnordered": errorOf(collect(par.TryMapSeqUnordered[int, int](ctx, seq, nil))),
	} {
		assert.EqualError(t, err, "par: "+name+" with a nil function")
	}
}
