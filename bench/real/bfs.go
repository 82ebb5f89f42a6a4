package main

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// A graph has the edges of vertex v at edges[offsets[v]:offsets[v+1]].
type graph struct {
	offsets, edges []int32
	levels         []int32 // from 1 at the source, and 0 until reached
}

// newGraph makes degrees with a heavy tail, and edges that lead only so far ahead.
// So a search has some hundreds of levels, each of uneven cost.
func newGraph(vertices int) *graph {
	r := rand.New(rand.NewPCG(1, 2))
	g := &graph{offsets: make([]int32, 1, vertices+1), edges: make([]int32, 0, 12*vertices), levels: make([]int32, vertices)}
	for v := range vertices {
		for range 2 + 2000/(1+r.IntN(2000)) {
			g.edges = append(g.edges, int32((v+1+r.IntN(vertices/200))%vertices))
		}
		g.offsets = append(g.offsets, int32(len(g.edges)))
	}
	return g
}

// visit appends to next the neighbours of the frontier that nobody has reached yet.
func (g *graph) visit(frontier, next []int32, level int32) []int32 {
	for _, v := range frontier {
		for _, w := range g.edges[g.offsets[v]:g.offsets[v+1]] {
			if atomic.LoadInt32(&g.levels[w]) == 0 && atomic.CompareAndSwapInt32(&g.levels[w], 0, level) {
				next = append(next, w)
			}
		}
	}
	return next
}

// An expander appends the next level of a search to next.
type expander func(frontier, next []int32, level int32) ([]int32, error)

func (g *graph) searchFromSeveral(expand expander) (err error) {
	var frontier, next []int32
	for source := range int32(4) {
		clear(g.levels)
		g.levels[source], frontier = 1, append(frontier, source)
		for level := int32(2); len(frontier) > 0; level++ {
			if next, err = expand(frontier, next[:0], level); err != nil {
				return err
			}
			frontier, next = next, frontier
		}
	}
	return nil
}

// expandSerially needs no atomics.
func (g *graph) expandSerially(frontier, next []int32, level int32) ([]int32, error) {
	for _, v := range frontier {
		for _, w := range g.edges[g.offsets[v]:g.offsets[v+1]] {
			if g.levels[w] == 0 {
				g.levels[w], next = level, append(next, w)
			}
		}
	}
	return next, nil
}

func (g *graph) poolExpander() expander {
	const chunk = 128
	found := make([]struct {
		vertices []int32
		_        [128]byte // a cache line of its own
	}, runtime.GOMAXPROCS(0))
	return func(frontier, next []int32, level int32) ([]int32, error) {
		pool((len(frontier)+chunk-1)/chunk, func(goroutine, i int) {
			own := &found[goroutine].vertices
			*own = g.visit(frontier[i*chunk:min(len(frontier), (i+1)*chunk)], *own, level)
		})
		for i := range found {
			next, found[i].vertices = append(next, found[i].vertices...), found[i].vertices[:0]
		}
		return next, nil
	}
}

func (g *graph) spindleExpander(t *sched.Task) expander {
	var found sched.Local[[]int32]
	return func(frontier, next []int32, level int32) ([]int32, error) {
		err := par.Range(t.Context(), len(frontier), func(lo, hi int) {
			found.With(func(own *[]int32) { *own = g.visit(frontier[lo:hi], *own, level) })
		})
		for own := range found.All() {
			next, *own = append(next, *own...), (*own)[:0]
		}
		return next, err
	}
}

func prepareSearch(tiny bool) (work, error) {
	vertices := 600_000
	if tiny {
		vertices = 30_000
	}
	g := newGraph(vertices)
	return work{
		plain: []func() error{
			func() error { return g.searchFromSeveral(g.poolExpander()) },
			func() error { return g.searchFromSeveral(g.expandSerially) },
		},
		spindle: func(t *sched.Task) error { return g.searchFromSeveral(g.spindleExpander(t)) },
		result:  func() string { return digest(g.levels) },
	}, nil
}
