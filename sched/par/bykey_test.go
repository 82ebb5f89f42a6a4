package par_test

import (
	"context"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/sched/par"
)

func TestGroupingAgreesWithAMap(t *testing.T) {
	property(t, 2000, func(ctx context.Context, t *rapid.T, items []int) {
		counts, sums := map[int]int{}, map[int]int{}
		for _, item := range items {
			counts[item]++
			sums[item] += item
			sums[item/3]++
		}
		agrees := func(want map[int]int, got par.Totals[int, int], err error) {
			require.NoError(t, err)
			require.Equal(t, len(want), got.Len())
			require.True(t, maps.Equal(want, maps.Collect(got.All())))
			for _, key := range append(items[:min(len(items), 10):min(len(items), 10)], -1) {
				value, found := got.Get(key)
				require.Equal(t, want[key], value)
				require.Equal(t, key >= 0, found)
			}
		}
		twice := func(item int, emit func(int, int)) error {
			emit(item, item)
			emit(item/3, 1)
			return nil
		}
		got, err := par.CountByKey(ctx, items, identity)
		agrees(counts, got, err)
		got, err = par.ReduceByKey(ctx, items, twice, add)
		agrees(sums, got, err)
		got, err = par.ReduceByKeySeq(ctx, slices.Values(items), twice, add, par.Grain(200))
		agrees(sums, got, err)
	})
}

func TestGroupingMergesLargeTables(t *testing.T) {
	const keys = 20_000
	ctx, _ := open(t, 2)
	arrived := make(chan struct{})
	got, err := par.ReduceByKey(ctx, upTo(2), func(half int, emit func(int, int)) error {
		select { // so each half has a table of its own
		case arrived <- struct{}{}:
		case <-arrived:
		}
		for key := range keys {
			emit(key+half*keys/2, 1+half)
		}
		return nil
	}, add, par.Limit(2))
	require.NoError(t, err)
	require.Equal(t, keys*3/2, got.Len())
	for key, value := range got.All() {
		require.Equal(t, []int{1, 3, 2}[key/(keys/2)], value)
	}
}

func TestGroupingComparesKeysAsAMapDoes(t *testing.T) {
	ctx, _ := open(t, 2)
	got, err := par.CountByKey(ctx, []float64{0, math.Copysign(0, -1), math.NaN(), math.NaN()}, func(x float64) float64 { return x })
	require.NoError(t, err)
	zeros, _ := got.Get(0)
	require.Equal(t, []int{2, 3}, []int{zeros, got.Len()})
}

func TestGroupingFails(t *testing.T) {
	ctx, _ := open(t, 2)
	got, err := par.ReduceByKey(ctx, upTo(100), func(i int, emit func(int, int)) error {
		if emit(i, i); i == 50 {
			return errBody
		}
		return nil
	}, add)
	require.Equal(t, errBody, err)
	require.Zero(t, got.Len())
	_, err = par.CountByKey[int, int](ctx, nil, nil)
	require.ErrorContains(t, err, "CountByKey with a nil function")
}
