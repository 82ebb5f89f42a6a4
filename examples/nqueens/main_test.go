package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// The counts are those of OEIS A000170.
func TestKnownCounts(t *testing.T) {
	for n, want := range map[int]int{1: 1, 2: 0, 3: 0, 4: 2, 6: 4, 8: 92} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			got := testenv.NewChild(t, main, fmt.Sprint("--n=", n), "--threads=2", "--print-counters").Outcome(t)
			require.Zero(t, got.Status, got.Stderr)
			require.Contains(t, got.Stdout, fmt.Sprintf("%d queens: %d solutions", n, want))
			require.Contains(t, got.Stdout, "/idle-rate,")
		})
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for arg, want := range map[string]string{"--n=0": "from 1 to 27", "--n=28": "from 1 to 27", "8": "as --n=8"} {
		t.Run(arg, func(t *testing.T) {
			got := testenv.NewChild(t, main, arg).Outcome(t)
			require.Equal(t, 1, got.Status)
			require.Contains(t, got.Stderr, want)
		})
	}
}
