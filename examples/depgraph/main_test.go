package main

import (
	"go/build"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/schedtest"
)

func TestChainOfRealPackages(t *testing.T) {
	if _, err := build.Import("errors", "", build.FindOnly); err != nil {
		t.Skip("needs Go's source:", err)
	}
	ctx, _ := schedtest.New(t, sched.Workers(2))
	chain, err := longestChain(ctx, "errors", imports)
	require.NoError(t, err)

	depths := map[string]int{}
	var depth func(path string) int
	depth = func(path string) int {
		if depths[path] == 0 {
			needed, err := imports(path)
			require.NoError(t, err)
			depths[path] = 1
			for _, next := range needed {
				depths[path] = max(depths[path], 1+depth(next))
			}
		}
		return depths[path]
	}
	require.Len(t, chain, depth("errors"))
	for i, path := range chain {
		require.Equal(t, len(chain)-i, depth(path), path)
	}
}

func TestCycleIsNamed(t *testing.T) {
	ctx, _ := schedtest.New(t)
	graph := map[string][]string{"app": {"a"}, "a": {"b"}, "b": {"a"}}
	_, err := longestChain(ctx, "app", func(path string) ([]string, error) { return graph[path], nil })
	require.ErrorContains(t, err, `"a" -> "b" -> "a"`)
}
