package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

func factorNow(t *testing.T, a matrix, n, tileSize int) (l *triangle, err error) {
	t.Helper()
	err = sched.Run(t.Context(), func(task *sched.Task) (err error) {
		l, err = factor(task, a, n, tileSize)
		return err
	})
	return l, err
}

// The factor is unique, so a product of a chosen L must give that L back.
func TestAnyTilingRecoversTheFactor(t *testing.T) {
	want := func(i, j int) float64 {
		if i == j {
			return float64(50 + i)
		}
		return float64((3*i+5*j)%7 - 3)
	}
	product := func(i, j int) (sum float64) {
		for k := range min(i, j) + 1 {
			sum += want(i, k) * want(j, k)
		}
		return sum
	}
	rapid.Check(t, func(r *rapid.T) {
		n := rapid.IntRange(1, 20).Draw(r, "n")
		l, err := factorNow(t, product, n, rapid.IntRange(1, n).Draw(r, "tile"))
		require.NoError(r, err)
		for i := range n {
			for j := range i + 1 {
				require.InDelta(r, want(i, j), l.at(i, j), 1e-9, "row %d, column %d", i, j)
			}
		}
	})
}

func TestAnErrorInOneTileReachesTheCaller(t *testing.T) {
	_, err := factorNow(t, func(int, int) float64 { return 1 }, 6, 1)
	require.ErrorIs(t, err, errNotPositive)
}

func TestResidualShowsOneWrongEntry(t *testing.T) {
	l, err := factorNow(t, covariance, 50, 16)
	require.NoError(t, err)
	require.Less(t, residual(covariance, l), tolerance)
	l.tiles[3][2][5] += 1e-6
	require.Greater(t, residual(covariance, l), tolerance)
}

func TestStepsAreCountedByName(t *testing.T) {
	got := testenv.NewChild(t, main, "--n=100", "--tile=30", "--threads=2",
		"--print-counter=/threads{locality#0/total/total}/count/cumulative@*").Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.Contains(t, got.Stdout, "factored 100×100")
	for step, count := range map[string]string{"load": "10", "update": "10", "solve": "6", "factor": "4"} {
		require.Regexp(t, "@"+step+",.*,"+count+"\n", got.Stdout)
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"--n=0": "from 1 to 16384", "--n=1 --tile=0": "at least 1", "--n=1000 --tile=7": "at least 8", "100": "as --n=",
	} {
		t.Run(args, func(t *testing.T) {
			got := testenv.NewChild(t, main, strings.Fields(args)...).Outcome(t)
			require.Equal(t, 1, got.Status)
			require.Contains(t, got.Stderr, want)
		})
	}
}
