package par_test

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/sched/par"
)

func BenchmarkSort(b *testing.B) {
	ctx := context.Background()
	input := randomInts(1, 1_000_000, 1<<30)
	for _, contender := range []struct {
		name string
		sort func([]int) error
	}{
		{"slices.Sort", func(s []int) error { slices.Sort(s); return nil }},
		{"Sort", func(s []int) error { return par.Sort(ctx, s) }},
		{"slices.SortFunc", func(s []int) error { slices.SortFunc(s, cmp.Compare); return nil }},
		{"SortFunc", func(s []int) error { return par.SortFunc(ctx, s, cmp.Compare) }},
		{"SortStableFunc", func(s []int) error { return par.SortStableFunc(ctx, s, cmp.Compare) }},
	} {
		b.Run(contender.name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, contender.sort(slices.Clone(input)))
			}
		})
	}
}

// BenchmarkCalls shows what each function adds to thousands of empty steps.
func BenchmarkCalls(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, calls[name](b.Context(), succeed))
			}
		})
	}
}
