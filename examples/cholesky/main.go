// Cholesky factors a symmetric positive definite matrix A into L·Lᵀ, and checks
// the result.
//
// The matrix is cut into tiles, and each step on a tile is a future that starts
// when the tiles that it reads are ready. No task waits for another, and no
// barrier separates the columns. Each kind of step has a name:
//
//	go run ./examples/cholesky --print-counters --print-counter='/threads/time/cumulative@*'
package main

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/spindle/spindle/sched"
)

const (
	maxOrder = 16_384 // the tiles then take a gigabyte
	maxTiles = 128    // along a side; the graph has a sixth of its cube in steps

	tolerance = 1e-12
)

func main() {
	n := flag.Int("n", 1500, "rows and columns of the matrix")
	size := flag.Int("tile", 128, "rows and columns of a tile")
	sched.Main(func(t *sched.Task) error {
		smallest := (*n + maxTiles - 1) / maxTiles
		switch {
		case flag.NArg() > 0:
			return fmt.Errorf("unexpected argument %q: give the size of the matrix as --n=1000", flag.Arg(0))
		case *n < 1 || *n > maxOrder:
			return fmt.Errorf("--n=%d: give a number from 1 to %d", *n, maxOrder)
		case *size < smallest:
			return fmt.Errorf("--tile=%d: for --n=%d, give at least %d", *size, *n, smallest)
		}
		start := time.Now()
		l, err := factor(t, covariance, *n, min(*size, *n))
		if err != nil {
			return err
		}
		took := time.Since(start)
		r := residual(covariance, l)
		if math.IsNaN(r) || r > tolerance {
			return fmt.Errorf("wrong result: the residual is %.1e, above %.0e", r, tolerance)
		}
		fmt.Printf("factored %d×%d in %.3f s; residual %.1e\n", *n, *n, took.Seconds(), r)
		return nil
	})
}

// covariance is that of a process whose memory fades with the distance between
// two samples. It is positive definite at any size.
func covariance(i, j int) float64 { return 1 / (1 + math.Abs(float64(i-j))) }

// residual returns |Ax − LLᵀx| / |Ax| for a random x. That shows a wrong entry
// anywhere in n² steps, where multiplying L out would take n³.
func residual(a matrix, l *triangle) float64 {
	random := rand.New(rand.NewPCG(1, 2))
	x, y := make([]float64, l.n), make([]float64, l.n) // y is Lᵀx
	for i := range x {
		x[i] = random.NormFloat64()
		for j := range i + 1 {
			y[j] += l.at(i, j) * x[i]
		}
	}
	var miss, norm float64
	for i := range x {
		var want, got float64
		for j := range x {
			want += a(i, j) * x[j]
			got += l.at(i, j) * y[j]
		}
		miss, norm = math.Hypot(miss, want-got), math.Hypot(norm, want)
	}
	return miss / norm
}
