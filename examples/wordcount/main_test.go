package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

func TestCounts(t *testing.T) {
	got := testenv.NewChild(t, main, "--threads=2", "testdata/a.txt", "testdata/b.txt").Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.Contains(t, got.Stdout, "        3 warp\n        2 weft\n        1 étoffe\ndistinct words: 3\n")
}

func TestMissingFileIsNamed(t *testing.T) {
	got := testenv.NewChild(t, main, "testdata/a.txt", "absent.txt").Outcome(t)
	require.Equal(t, 1, got.Status)
	require.Contains(t, got.Stderr, "absent.txt")
}
