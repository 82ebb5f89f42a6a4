// Distuts counts the nodes of a very uneven tree, on any number of processes.
//
// Nobody knows how large a subtree is before it has been searched. So each task
// searches for a while, and then offers what is left to whichever locality has room:
//
//	go build ./examples/distuts && spindle run -n 2 -- ./distuts --tree=T3
//
// T1 has 4,130,071 nodes, and T3 has 4,112,897.
package main

import (
	"flag"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
)

// stint is how many nodes a task visits: a few milliseconds' worth, to dwarf a message.
const stint = 1 << 14

// A frontier is some nodes whose subtrees are still to be searched.
type frontier struct {
	Tree  string
	Nodes []node
}

var (
	visited atomic.Int64 // by this locality

	search *cluster.Action[frontier, struct{}] // it applies itself, so init assigns it
	tally  = cluster.NewAction("tally", func(*sched.Task, struct{}) (int64, error) { return visited.Load(), nil })
)

func init() { search = cluster.NewAction("search", searchFrontier) }

func searchFrontier(t *sched.Task, f frontier) (struct{}, error) {
	if t.Context().Err() != nil {
		return struct{}{}, nil
	}
	tree, stack, count := trees[f.Tree], f.Nodes, 0
	for ; len(stack) > 0 && count < stint; count++ {
		stack = tree.appendChildren(stack[:len(stack)-1], stack[len(stack)-1])
	}
	visited.Add(int64(count))

	// Nodes near the root have the larger subtrees, so each half gets every other one.
	var halves [2][]node
	for i, n := range stack {
		halves[i%2] = append(halves[i%2], n)
	}
	for _, half := range halves {
		if len(half) > 0 {
			search.Apply(t, cluster.Anywhere, frontier{f.Tree, half})
		}
	}
	return struct{}{}, nil
}

func main() {
	name := flag.String("tree", "T1", "the tree: T1 is shallow and bushy, T3 deep and thin")
	cluster.Main(func(t *sched.Task) error {
		tree, known := trees[*name]
		switch {
		case flag.NArg() > 0:
			return fmt.Errorf("unexpected argument %q: give the tree as --tree=T3", flag.Arg(0))
		case !known:
			return fmt.Errorf("--tree=%s: give T1 or T3", *name)
		}
		start := time.Now()
		// A Run ends when all that it has started has, on every locality.
		err := sched.Run(t.Context(), func(t *sched.Task) error {
			search.Apply(t, 0, frontier{*name, []node{tree.root()}})
			return nil
		})
		if err != nil {
			return err
		}
		took := time.Since(start)
		counts, err := tally.Everywhere(t.Context(), struct{}{})
		if err != nil {
			return err
		}
		var total int64
		for _, count := range counts {
			total += count
		}
		fmt.Printf("%s: %d nodes in %v\nby locality: %v\n", *name, total, took.Round(time.Millisecond), counts)
		return nil
	})
}
