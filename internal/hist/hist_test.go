package hist

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestDurationAboveTheRangeIsKept(t *testing.T) {
	r := Recorder{Precision: Fine}
	r.Record(100, 1)
	r.Record(30*Highest+7, 1)
	require.EqualValues(t, 2, r.Counts().Total())
	require.Equal(t, 30*Highest+7, r.Counts().Max())
	require.EqualValues(t, 100, r.Counts().Percentile(50))
}

func TestPercentilesAndArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		precision := rapid.SampledFrom([]Precision{Coarse, Fine}).Draw(t, "precision")
		tolerance := map[Precision]float64{Coarse: 0.063, Fine: 0.008}[precision]
		durations := rapid.SliceOfN(rapid.Int64Range(1, Highest), 1, 40)
		r := Recorder{Precision: precision}
		for _, d := range durations.Draw(t, "earlier") {
			r.Record(d, 3)
		}
		earlier, later := r.Counts(), durations.Draw(t, "later")
		for _, d := range later {
			r.Record(d, 1)
		}
		rest := r.Counts().Minus(earlier)
		slices.Sort(later)
		require.EqualValues(t, len(later), rest.Total())
		require.InEpsilon(t, later[len(later)-1], rest.Max(), tolerance)
		require.InEpsilon(t, later[(len(later)-1)/2], rest.Percentile(50), tolerance)
		require.Equal(t, r.Counts().buckets, rest.Plus(earlier).buckets)
		require.Equal(t, Counts{}, r.Counts().Minus(r.Counts()))
	})
}
