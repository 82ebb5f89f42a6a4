package par_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/par"
)

// An affine is the function x → scale*x + shift. Composing them is associative and
// not commutative, so it shows any operand that is lost, repeated or out of order.
type affine struct{ scale, shift uint64 }

func affineOf(i int) affine { return affine{2*uint64(i) + 3, uint64(i)*uint64(i) + 1} }

func compose(f, g affine) affine { return affine{g.scale * f.scale, g.scale*f.shift + g.shift} }

func TestReductionsMatchASerialLoop(t *testing.T) {
	property(t, 5001, func(ctx context.Context, t *rapid.T, numbers []int) {
		items := generate(len(numbers), func(i int) affine { return affineOf(numbers[i]) })
		initial, total := affineOf(5), affine{1, 0}
		running := generate(len(items), func(i int) affine {
			total = compose(total, items[i])
			return total
		})

		got, err := par.Reduce(ctx, items, initial, compose)
		require.NoError(t, err)
		require.Equal(t, compose(initial, total), got)

		got, err = par.MapReduce(ctx, len(items), initial, func(i int) affine { return items[i] }, compose)
		require.NoError(t, err)
		require.Equal(t, compose(initial, total), got)

		scanned, err := par.Scan(ctx, items, compose)
		require.NoError(t, err)
		same(t, running, scanned)
	})
}

func TestMapReduceMayReuseItsOperands(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		got, err := par.MapReduce(ctx, 3001, nil, func(i int) []int { return []int{i} }, func(a, b []int) []int { return append(a, b...) })
		require.NoError(t, err)
		same(t, upTo(3001), got)
	})
}

func TestFloatSumsHaveTheSameBitsEverywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	items := generate(testenv.Scaled(1_000_000), func(int) float64 { return math.Ldexp(random.NormFloat64(), random.IntN(80)-40) })
	plus := func(a, b float64) float64 { return a + b }
	serial := 0.0
	for _, item := range items {
		serial += item
	}
	sum, err := par.Reduce(t.Context(), items, 0, plus)
	require.NoError(t, err)
	require.InEpsilon(t, serial, sum, 1e-9)
	require.NotEqual(t, serial, sum, "the input must be sensitive to the brackets")
	running, err := par.Scan(t.Context(), items, plus)
	require.NoError(t, err)

	everywhere(t, func(ctx context.Context, t *testing.T) {
		for range 3 {
			again, err := par.Reduce(ctx, items, 0, plus)
			require.NoError(t, err)
			assert.Equal(t, math.Float64bits(sum), math.Float64bits(again))
			scanned, err := par.Scan(ctx, items, plus)
			require.NoError(t, err)
			same(t, running, scanned)
		}
	})
}

func TestAFewElementsStillRunInParallel(t *testing.T) {
	ctx, _ := open(t, 2)
	combining := func() func(a, b int) int {
		meet := meeting(t)
		return func(a, b int) int { meet(a); return a + b }
	}
	assert.NoError(t, errorOf(par.Reduce(ctx, upTo(4), 0, combining())))
	assert.NoError(t, errorOf(par.Scan(ctx, upTo(4), combining())))
	meet := meeting(t)
	assert.NoError(t, errorOf(par.Filter(ctx, upTo(2), func(i int) bool { meet(i); return true })))
}

func TestFilterMatchesASerialLoop(t *testing.T) {
	property(t, 10_001, func(ctx context.Context, t *rapid.T, items []int) {
		divisor := rapid.IntRange(1, 9).Draw(t, "divisor")
		drop := func(item int) bool { return (item+1)%divisor != 0 }
		var asked atomic.Int64
		got, err := par.Filter(ctx, items, func(item int) bool {
			asked.Add(1)
			return !drop(item)
		})
		require.NoError(t, err)
		require.EqualValues(t, len(items), asked.Load())
		same(t, slices.DeleteFunc(items, drop), got)
	})
}
