package par_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

func TestMain(m *testing.M) { testenv.RunWithoutLeaks(m) }

var (
	errBody    = errors.New("the body failed")
	errGivenUp = errors.New("the caller gave up")
)

// open returns a runtime that is closed when the test ends, and a context that chooses it.
func open(t testing.TB, workers int, opts ...sched.Option) (context.Context, *sched.Runtime) {
	t.Helper()
	rt, err := sched.New(append(opts, sched.Workers(workers))...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if !t.Failed() { // its tasks may never end
			assert.NoError(t, rt.Close())
		}
	})
	return sched.WithRuntime(context.Background(), rt), rt
}

// everywhere runs a test on 1, 2 and 8 workers.
func everywhere(t *testing.T, test func(ctx context.Context, t *testing.T), opts ...sched.Option) {
	t.Helper()
	for _, workers := range []int{1, 2, 8} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			ctx, _ := open(t, workers, opts...)
			test(ctx, t)
		})
	}
}

// property checks a property everywhere, on slices of random numbers that are empty,
// short, or near the given size, and have few distinct values or many.
func property(t *testing.T, size int, holds func(ctx context.Context, t *rapid.T, items []int)) {
	t.Helper()
	size = testenv.Scaled(size)
	sizes := rapid.OneOf(rapid.IntRange(0, 3), rapid.IntRange(0, 30), rapid.IntRange(size/2, size))
	everywhere(t, func(ctx context.Context, t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			limit := rapid.SampledFrom([]int{1, 2, 7, 1000, 1 << 30}).Draw(t, "limit")
			holds(ctx, t, randomInts(rapid.Uint64().Draw(t, "seed"), sizes.Draw(t, "size"), limit))
		})
	})
}

func randomInts(seed uint64, n, limit int) []int {
	random := rand.New(rand.NewPCG(seed, 0))
	return generate(n, func(int) int { return random.IntN(limit) })
}

func generate[T any](n int, f func(i int) T) []T {
	items := make([]T, n)
	for i := range items {
		items[i] = f(i)
	}
	return items
}

func upTo(n int) []int { return generate(n, identity) }

func identity(i int) int { return i }
func add(a, b int) int   { return a + b }

// same is require.Equal for long slices, which it neither reflects on nor prints.
func same[T comparable](t require.TestingT, want, got []T) {
	require.Equal(t, len(want), len(got), "length")
	for i := range want {
		if want[i] != got[i] {
			require.Equal(t, want[i], got[i], "element %d of %d", i, len(want))
		}
	}
}

// panicOf returns the *sched.PanicError with which f must panic.
func panicOf(t *testing.T, f func()) (failure *sched.PanicError) {
	t.Helper()
	defer func() {
		value := recover()
		require.IsType(t, failure, value)
		failure, _ = value.(*sched.PanicError)
	}()
	f()
	return nil
}

// inTask calls f from a task, with a context that names no runtime.
func inTask(ctx context.Context, t *testing.T, f func(ctx context.Context) error) {
	t.Helper()
	require.NoError(t, sched.Run(ctx, func(*sched.Task) error { return f(context.Background()) }))
}

func threads(t *testing.T, rt *sched.Runtime, counter string) int64 {
	t.Helper()
	return testenv.Value(t, rt.Snapshot(), "/threads{locality#0/total/total}/"+counter)
}

// awaitNamed waits until a task of that name has been counted, which may be just
// after its work is done.
func awaitNamed(t *testing.T, rt *sched.Runtime, name string) {
	t.Helper()
	testenv.Await(t, "a task named "+name+" is counted", func() bool {
		count, err := rt.Snapshot().Value("/threads/count/cumulative@" + name)
		return err == nil && count > 0
	})
}
