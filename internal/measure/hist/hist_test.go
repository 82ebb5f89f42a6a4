package hist

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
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
		require.Equal(t, r.Counts(), rest.Plus(earlier))
		require.Equal(t, Counts{}, r.Counts().Minus(r.Counts()))
	})
}

func TestBucketsAreThoseOfTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		precision := rapid.SampledFrom([]Precision{Coarse, Fine}).Draw(t, "precision")
		want := hdr.New(1, Highest, int(precision))
		recorders := []Recorder{{Precision: precision}, {Precision: precision}, {Precision: precision}}
		var sum int64
		for i, d := range rapid.SliceOfN(rapid.Int64Range(0, Highest), 1, 40).Draw(t, "durations") {
			recorders[i%3].Record(d, int64(i+1))
			require.NoError(t, want.RecordValues(d, int64(i+1)))
			sum += d * int64(i+1)
		}
		got := Merge(recorders[0].Counts(), recorders[1].Counts(), recorders[2].Counts())
		require.True(t, want.Equals(got.HDR()))
		require.Equal(t, sum, got.Sum())
		p := rapid.Float64Range(1, 100).Draw(t, "percentile")
		require.Equal(t, min(want.ValueAtPercentile(p), got.Max()), got.Percentile(p))
	})
}

func TestPercentilesOfSumsAndDifferencesFollowTheirBuckets(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	r := Recorder{Precision: Fine}
	var earlier Counts
	for range 30 {
		for range 1 + random.IntN(20) {
			r.Record(random.Int64N(1<<random.IntN(20)), 1+random.Int64N(5))
		}
		later := r.Counts()
		for _, c := range []Counts{later.Plus(earlier), later.Minus(earlier)} {
			percent := 50 + 50*random.Float64()
			require.Equal(t, min(c.HDR().ValueAtPercentile(percent), c.Max()), c.Percentile(percent))
		}
		earlier = later
	}
}

func TestAReadingNeverChanges(t *testing.T) {
	r := Recorder{Precision: Fine}
	r.Record(100, 2)
	first := r.Counts()
	r.Record(100, 1)
	require.Equal(t, map[int64]int64{100: 7}, maps.Collect(Merge(first, first, r.Counts()).Buckets()))
	require.Equal(t, map[int64]int64{100: 1}, maps.Collect(r.Counts().Minus(first).Buckets()))
	require.Equal(t, map[int64]int64{100: 2}, maps.Collect(first.Buckets()))
}
