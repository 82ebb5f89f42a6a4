package main

import (
	"errors"
	"math"
)

var errNotPositive = errors.New("the matrix is not positive definite")

// A tile is a block of a matrix, by rows. Its methods change it and return it.
type tile [][]float64

// load copies a block of the n×n matrix a. One at the edge is cut short.
func load(a matrix, n, top, left, size int) tile {
	t := make(tile, min(size, n-top))
	for i := range t {
		t[i] = make([]float64, min(size, n-left))
		for j := range t[i] {
			t[i][j] = a(top+i, left+j)
		}
	}
	return t
}

// subtractProduct subtracts a·bᵀ.
func (t tile) subtractProduct(a, b tile) tile {
	for i, row := range t {
		for j := range row {
			row[j] -= dot(a[i], b[j])
		}
	}
	return t
}

// solve replaces t by the x for which x·lᵀ = t, where l is lower triangular.
func (t tile) solve(l tile) tile {
	for _, row := range t {
		substitute(row, l)
	}
	return t
}

// factor replaces the lower triangle of t by its Cholesky factor.
func (t tile) factor() (tile, error) {
	for i, row := range t {
		substitute(row[:i], t)
		square := row[i] - dot(row[:i], row)
		if square <= 0 {
			return nil, errNotPositive
		}
		row[i] = math.Sqrt(square)
	}
	return t, nil
}

func substitute(row []float64, l tile) {
	for j := range row {
		row[j] = (row[j] - dot(row[:j], l[j])) / l[j][j]
	}
}

// dot covers the length of a.
func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
