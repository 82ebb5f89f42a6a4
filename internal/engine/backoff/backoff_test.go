package backoff

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var wakeUps = rapid.Int64Range(1000, int64(time.Millisecond))

// past returns a worker that has seen anything at all.
func past(t *rapid.T) *Gaps {
	g := new(Gaps)
	for _, gap := range rapid.SliceOf(rapid.Int64Range(0, math.MaxInt64)).Draw(t, "earlier gaps") {
		g.Add(gap)
	}
	return g
}

func TestASpinStaysWithinItsLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, wakeUp := past(t), wakeUps.Draw(t, "wake-up")
		require.Zero(t, g.Spin(Limits{}))
		require.Positive(t, g.Spin(Tight(wakeUp)))
		require.LessOrEqual(t, g.Spin(Tight(wakeUp)), min(wakeUp/5, g.Spin(Roomy(wakeUp))))
		require.LessOrEqual(t, g.Spin(Roomy(wakeUp)), 4*wakeUp)
	})
}

func TestAFewLongGapsEndTheSpinning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, l := past(t), Roomy(wakeUps.Draw(t, "wake-up"))
		for range Memory {
			g.Add(rapid.Int64Range(l.Short+1, math.MaxInt64).Draw(t, "gap"))
		}
		require.LessOrEqual(t, g.Spin(l), glance)
		require.True(t, g.Rare(l.Short))
	})
}

func TestOneShortGapIsEnoughToCatchTheNextThoughPausesComeBetween(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, l := past(t), Roomy(wakeUps.Draw(t, "wake-up"))
		gap := rapid.Int64Range(0, l.Short).Draw(t, "gap")
		g.Add(gap)
		for range Memory {
			require.GreaterOrEqual(t, g.Spin(l), max(gap, l.Usual))
			require.False(t, g.Rare(l.Short))
			g.Add(int64(time.Second))
		}
	})
}

// A missed gap is seen with a wake-up added. That must not keep a worker asleep.
func TestSteadyGapsAreCaughtOrCostNextToNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, wakeUp := past(t), wakeUps.Draw(t, "wake-up")
		l, gap := Roomy(wakeUp), rapid.Int64Range(0, 10*wakeUp).Draw(t, "gap")
		for round := range 4 * Memory {
			spin := g.Spin(l)
			switch {
			case gap <= 3*wakeUp && round >= 1:
				require.GreaterOrEqual(t, spin, gap)
			case gap > l.Short && round >= Memory:
				require.LessOrEqual(t, spin, glance)
			}
			if spin >= gap {
				g.Add(gap)
			} else {
				g.Add(gap + wakeUp)
			}
		}
	})
}
