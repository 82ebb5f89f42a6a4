package par_test

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/sched/par"
)

// long is enough elements for partitions and merges to run in parallel.
const long = 35_001

var sorts = map[string]func(context.Context, []int, func(a, b int) int) error{
	"SortFunc":       par.SortFunc[[]int],
	"SortStableFunc": par.SortStableFunc[[]int],
}

var patterns = map[string]func(i int) int{
	"random":        func(i int) int { return int(bits.Reverse32(uint32(i)*2654435761) >> 1) },
	"sorted":        identity,
	"reversed":      func(i int) int { return -i },
	"all equal":     func(int) int { return 7 },
	"organ pipe":    func(i int) int { return min(i, long-i) },
	"few distinct":  func(i int) int { return i * i % 5 },
	"mostly equal":  func(i int) int { return i * (i % 100 / 99) },
	"sawtooth":      func(i int) int { return i % 617 },
	"smallest last": func(i int) int { return (i + 1) % long },
}

func sorted[E cmp.Ordered](items []E) []E { return slices.Sorted(slices.Values(items)) }

// indicesBy compares indices by their keys, so that the order of equal keys shows.
func indicesBy(keys []int) func(a, b int) int {
	return func(a, b int) int { return cmp.Compare(keys[a], keys[b]) }
}

func TestSortsMatchPackageSlices(t *testing.T) {
	property(t, 2501, func(ctx context.Context, t *rapid.T, items []int) { checkSorts(ctx, t, items) })
}

func TestSortsOfLongPatterns(t *testing.T) {
	ctx, _ := open(t, 3)
	for name, pattern := range patterns {
		t.Run(name, func(t *testing.T) { checkSorts(ctx, t, generate(long, pattern)) })
	}
}

func checkSorts(ctx context.Context, t require.TestingT, items []int) {
	want, got := sorted(items), slices.Clone(items)
	require.NoError(t, par.Sort(ctx, got))
	same(t, want, got)

	copy(got, items)
	require.NoError(t, par.SortFunc(ctx, got, cmp.Compare))
	same(t, want, got)

	want, got = upTo(len(items)), upTo(len(items))
	slices.SortFunc(want, func(a, b int) int { return cmp.Or(cmp.Compare(items[a], items[b]), a-b) })
	require.NoError(t, par.SortStableFunc(ctx, got, indicesBy(items)))
	same(t, want, got)
}

func TestSortFuncLeavesEqualElementsTheSameWayEverywhere(t *testing.T) {
	compare, want := indicesBy(randomInts(3, long, 100)), upTo(long)
	require.NoError(t, par.SortFunc(t.Context(), want, compare))
	require.True(t, slices.IsSortedFunc(want, compare))
	everywhere(t, func(ctx context.Context, t *testing.T) {
		got := upTo(len(want))
		require.NoError(t, par.SortFunc(ctx, got, compare))
		same(t, want, got)
	})
}

func TestSortOfFloatsAndStrings(t *testing.T) {
	special := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1)}
	everywhere(t, func(ctx context.Context, t *testing.T) {
		for _, n := range []int{2, 13, 999, long} {
			numbers := randomInts(uint64(n), n, 20)
			floats := generate(n, func(i int) float64 {
				if numbers[i] < len(special) {
					return special[numbers[i]]
				}
				return math.Sin(float64(i))
			})
			want := sorted(floats)
			require.NoError(t, par.Sort(ctx, floats))
			assert.Zero(t, slices.Compare(want, floats), "%d floats", n)

			texts := generate(n, func(i int) string { return strconv.Itoa(i * numbers[i]) })
			wantTexts := sorted(texts)
			require.NoError(t, par.Sort(ctx, texts))
			same(t, wantTexts, texts)
		}
	})
}

func TestNoPatternIsQuadratic(t *testing.T) {
	ctx, _ := open(t, 2)
	bound := 2 * long * math.Log2(long)
	for name, pattern := range patterns {
		partitioning, longestFinish, err := par.CountSort(ctx, generate(long, pattern))
		require.NoError(t, err)
		assert.Less(t, float64(partitioning), bound, "Sort of %s", name)
		assert.Less(t, longestFinish, 100, "Sort of %s gave up on its pivots", name)

		for sortName, sort := range sorts {
			var comparisons atomic.Int64
			require.NoError(t, sort(ctx, generate(long, pattern), func(a, b int) int {
				comparisons.Add(1)
				return cmp.Compare(a, b)
			}))
			assert.Less(t, float64(comparisons.Load()), bound, "%s of %s", sortName, name)
		}
	}
}

// The comparison gives an element its value as late as it can, and then the least
// that is left, so that every pivot turns out to be among the smallest.
func TestTheWorstPivotsAreNotQuadratic(t *testing.T) {
	const n, undecided = 20_000, math.MaxInt
	var mu sync.Mutex
	values := generate(n, func(int) int { return undecided })
	values[0], values[1], values[2] = 1, 0, 2 // neither ascending nor descending
	next, suspect, comparisons := 3, 0, 0
	items := upTo(n)
	ctx, _ := open(t, 1)
	require.NoError(t, par.SortFunc(ctx, items, func(a, b int) int {
		mu.Lock()
		defer mu.Unlock()
		comparisons++
		if values[a] == undecided && values[b] == undecided {
			if a == suspect {
				values[a] = next
			} else {
				values[b] = next
			}
			next++
		}
		if values[a] == undecided {
			suspect = a
		} else if values[b] == undecided {
			suspect = b
		}
		return cmp.Compare(values[a], values[b])
	}))
	assert.True(t, slices.IsSortedFunc(items, indicesBy(values)))
	assert.Less(t, float64(comparisons), 10*n*math.Log2(n))
}

func TestAnInterruptedSortKeepsEveryElement(t *testing.T) {
	items := rand.New(rand.NewPCG(4, 5)).Perm(long)
	ctx, _ := open(t, 2)
	for name, sort := range sorts {
		// These fall in the first partition, in the first runs, and in merges in both directions.
		for _, at := range []int64{1, long / 2, 6 * long, 7 * long, 8 * long, 13 * long} {
			interrupted := func(ctx context.Context, interrupt func()) error {
				got := slices.Clone(items)
				defer func() { assertPermutation(t, got) }()
				var comparisons atomic.Int64
				return sort(ctx, got, func(a, b int) int {
					if comparisons.Add(1) == at {
						interrupt()
					}
					return a - b
				})
			}
			cancellable, cancel := context.WithCancel(ctx)
			assert.ErrorIs(t, interrupted(cancellable, cancel), context.Canceled, name)
			assert.Equal(t, at, panicOf(t, func() { _ = interrupted(ctx, func() { panic(at) }) }).Value, name)
		}
	}
}

func TestAnInconsistentComparisonLosesNothing(t *testing.T) {
	ctx, _ := open(t, 2)
	for _, sort := range sorts {
		for _, compare := range []func(a, b int) int{
			func(int, int) int { return -1 },
			func(a, b int) int { return (a*31+b*17)%3 - 1 },
		} {
			items := upTo(long)
			require.NoError(t, sort(ctx, items, compare))
			assertPermutation(t, items)
		}
	}
}

func assertPermutation(t *testing.T, items []int) {
	t.Helper()
	seen := make([]bool, len(items))
	for _, item := range items {
		seen[item] = true
	}
	assert.Equal(t, -1, slices.Index(seen, false), "the first lost element")
}
