package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

func TestTheCountsAreThoseOfAPlainLoop(t *testing.T) {
	x := experiment{Rolls: 7*rollsInPiece + 3, Dice: 2}
	for _, n := range []int{1, 4} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			lines := strings.Split(testenv.RunJob(t, n, main, fmt.Sprint("--rolls=", x.Rolls), "--dice=2"), "\n")
			require.Equal(t, fmt.Sprintf("rolls: %d, localities: %d", x.Rolls, n), lines[x.bins()])
			want := make([]int64, x.bins())
			for piece := range int64(8) {
				for bin, count := range x.roll(piece) {
					want[bin] += count
				}
			}
			for bin, count := range want {
				require.Equal(t, []string{strconv.Itoa(bin + 2), fmt.Sprint(count)}, strings.Fields(lines[bin])[:2])
			}
			require.InEpsilon(t, x.Rolls/6, want[7-2], 0.02, "a sixth of the rolls of two dice are sevens")
		})
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for arg, want := range map[string]string{"--rolls=0": "from 1 to", "--dice=101": "from 1 to 100", "8": "as --rolls=1000"} {
		t.Run(arg, func(t *testing.T) {
			got := testenv.NewChild(t, main, arg).Outcome(t)
			require.Equal(t, 1, got.Status)
			require.Contains(t, got.Stderr, want)
		})
	}
}
