package plain

import (
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// LongestChain returns the longest chain of imports from root. It loads the graph in parallel,
// and then walks it serially, where a cycle is easy to find.
func LongestChain(root string, imports func(string) ([]string, error)) ([]string, error) {
	var (
		g     errgroup.Group
		graph sync.Map
		load  func(path string)
	)
	load = func(path string) {
		if _, seen := graph.LoadOrStore(path, nil); seen {
			return
		}
		g.Go(func() error {
			needed, err := imports(path)
			graph.Store(path, needed)
			for _, next := range needed {
				load(next)
			}
			return err
		})
	}
	load(root)
	if err := g.Wait(); err != nil {
		return nil, err
	}
	chains := map[string][]string{}
	var walk func(path string, above []string) error
	walk = func(path string, above []string) error {
		if at := slices.Index(above, path); at >= 0 {
			return fmt.Errorf("dependency cycle: %q", append(above[at:], path))
		}
		if chains[path] != nil {
			return nil
		}
		var longest []string
		stored, _ := graph.Load(path)
		needed, _ := stored.([]string)
		for _, next := range needed {
			if err := walk(next, append(above, path)); err != nil {
				return err
			}
			if len(chains[next]) > len(longest) {
				longest = chains[next]
			}
		}
		chains[path] = append([]string{path}, longest...)
		return nil
	}
	err := walk(root, nil)
	return chains[root], err
}
