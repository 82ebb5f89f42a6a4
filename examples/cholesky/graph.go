package main

import (
	"slices"

	"github.com/spindle/spindle/sched"
)

// A matrix gives the entry at a row and a column.
type matrix func(i, j int) float64

// A triangle is a lower triangular n×n matrix.
type triangle struct {
	n, tileSize int
	tiles       []tile // row by row, each up to the diagonal
}

func (l *triangle) at(i, j int) float64 {
	if j > i {
		return 0
	}
	row, column := i/l.tileSize, j/l.tileSize
	return l.tiles[row*(row+1)/2+column][i%l.tileSize][j%l.tileSize]
}

// factor returns the L for which a = L·Lᵀ.
func factor(t *sched.Task, a matrix, n, tileSize int) (*triangle, error) {
	loading, updating := t.Named("load"), t.Named("update")
	solving, factoring := t.Named("solve"), t.Named("factor")

	// Each step changes its tile in place. That is safe because the steps of one
	// tile form a chain, and other tiles read only the chain's end.
	l := make([][]*sched.Future[tile], (n+tileSize-1)/tileSize)
	for i := range l {
		l[i] = make([]*sched.Future[tile], i+1)
		for j := range l[i] {
			next := sched.Async(loading, func(*sched.Task) (tile, error) {
				return load(a, n, i*tileSize, j*tileSize, tileSize), nil
			})
			for k := range j {
				next = sched.Then(updating, sched.WhenAll(next, l[i][k], l[j][k]), func(_ *sched.Task, in []tile) (tile, error) {
					return in[0].subtractProduct(in[1], in[2]), nil
				})
			}
			if i == j {
				l[i][j] = sched.Then(factoring, next, func(_ *sched.Task, in tile) (tile, error) { return in.factor() })
				continue
			}
			l[i][j] = sched.Then(solving, sched.WhenAll(next, l[j][j]), func(_ *sched.Task, in []tile) (tile, error) {
				return in[0].solve(in[1]), nil
			})
		}
	}
	tiles, err := sched.WhenAll(slices.Concat(l...)...).Get(t.Context())
	if err != nil {
		return nil, err
	}
	return &triangle{n, tileSize, tiles}, nil
}
