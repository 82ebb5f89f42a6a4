package main

import (
	"context"
	"slices"

	"github.com/spindle/spindle/sched/par"
)

// longestChain returns the longest chain of imports from root. It loads each package once.
func longestChain(ctx context.Context, root string, imports func(string) ([]string, error)) ([]string, error) {
	var chains *par.OnceMap[string, []string]
	chains = par.NewOnceMap(func(ctx context.Context, path string) ([]string, error) {
		needed, err := imports(path)
		if err != nil {
			return nil, err
		}
		below, err := chains.GetAll(ctx, needed)
		longest := slices.MaxFunc(append(below, nil), func(a, b []string) int { return len(a) - len(b) })
		return append([]string{path}, longest...), err
	})
	return chains.Get(ctx, root)
}
