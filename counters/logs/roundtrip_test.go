package logs_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/text"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

var awkward = []string{
	"a", "é", "队", " ", "  ", ",", `"`, `\`, `\u0020`, "*", "@", "{", "}", "/", ";", ";=", " | ", "%", "#[", ",[s],", "\n", "\x1b", "\xff", ">", ":", "1",
	`{"spindle":`, ",HISTF", "/threads{locality#0}",
}

// randomRun returns snapshots in which counters appear as time goes on.
func randomRun(r *rand.Rand) (snapshots [][]counters.Sample) {
	var known []counters.Sample
	var durations []int64
	for n := range 1 + r.IntN(4) {
		for range 2 - min(n, 1)*2 + r.IntN(4) {
			name := ""
			for range r.IntN(5) {
				name += awkward[r.IntN(len(awkward))]
			}
			s := counters.Sample{Unit: []string{"", "ns", "0.01%", "%", "bytes", "s", "req/s"}[r.IntN(7)], Label: fmt.Sprint("=c", len(known))}
			s.Name = fmt.Sprintf([]string{
				"/locks{locality#0/total/total}/time/wait%d@%s",
				"/locks{locality#0/pool#default/worker-thread#%d}/time/waited@%s",
				"/statistics{" + idle + "}/max%d@5,%s",
				"/arithmetics/add%d@" + tasks + "," + wait + "%s",
			}[r.IntN(4)], len(known), text.Escape(name))
			known = slices.Insert(known, r.IntN(len(known)+1), s)
		}
		samples := slices.Clone(known)
		for i, s := range samples {
			if samples[i] = s.WithInt(int64(r.Uint64()) >> r.IntN(64)); s.Unit == "s" {
				samples[i].Value = r.Float64() * 1000
			}
		}
		durations = append(durations, r.Int64N(1<<(1+r.IntN(44))))
		snapshots = append(snapshots, snapshot(n+1, append(samples, labelled("spread", histogram(spread, durations...)))...))
	}
	return snapshots
}

func TestRoundTrip(t *testing.T) {
	for _, format := range formats {
		t.Run(string(format), func(t *testing.T) {
			for seed := range uint64(60) {
				snapshots := randomRun(rand.New(rand.NewPCG(seed, 0)))
				checkRoundTrip(t, format, snapshots, fmt.Sprint("seed ", seed))
			}
		})
	}
}

func TestRoundTripOfEveryRealCounter(t *testing.T) {
	rt, err := sched.New(sched.Workers(2))
	require.NoError(t, err)
	mutex := lock.NewMutex("queue, east")
	mutex.Lock()
	for _, name := range []string{"cache hits #1/", "a;@[b];=c, d  e"} {
		_, _ = counters.NewCount(name, "req/s", "") // it exists already under -count
	}
	reader, err := counters.NewReader(counters.Read, counters.Request{Pattern: "/*"}, counters.Request{Pattern: "/user/*"}, counters.Request{Pattern: "/locks/*@*"})
	require.NoError(t, err)
	defer reader.Close()
	samples, _ := reader.Read() // some may be unavailable here
	mutex.Unlock()
	rt.Close()
	require.Greater(t, len(samples), 50)
	require.Contains(t, fmt.Sprint(samples), "cache hits")
	for _, format := range formats {
		checkRoundTrip(t, format, [][]counters.Sample{snapshot(1, samples...)}, "real")
	}
}

func checkRoundTrip(t *testing.T, format logs.Format, snapshots [][]counters.Sample, what string) {
	text := write(t, format, logs.Options{Growing: true}, snapshots...)
	log := read(t, text)
	what = fmt.Sprintf("%s\n%s%v", what, text, log.Problems)
	require.Len(t, log.Runs, 1, what)
	require.Len(t, log.Runs[0].Readings, len(snapshots), what)
	for _, p := range log.Problems {
		require.Contains(t, p.Message, "a table only sums a histogram up", what)
	}
	for n, samples := range snapshots {
		figures := log.Runs[0].Readings[n].Figures
		require.Len(t, figures, len(samples)-len(log.Problems)/len(snapshots), what)
		for _, f := range figures {
			i := slices.IndexFunc(samples, func(s counters.Sample) bool { return s.Name == f.Name || f.Name == "" && s.Label == f.Label })
			require.GreaterOrEqual(t, i, 0, "%q in %s", f.Name, what)
			checkFigure(t, format, samples[i], f, what)
		}
	}
	if last := snapshots[len(snapshots)-1]; last[len(last)-1].Histogram != nil && (format == logs.JSON || format == logs.HDR) {
		final, _ := log.Runs[0].Final()
		want, got := last[len(last)-1].Histogram, final[slices.IndexFunc(final, func(f logs.Figure) bool { return f.Name == spread })].Histogram
		require.Equal(t, maps.Collect(want.Buckets()), maps.Collect(got.Buckets()), what)
		require.Equal(t, want.Max(), got.Max(), what)
	}
}

func checkFigure(t *testing.T, format logs.Format, want counters.Sample, got logs.Figure, what string) {
	if format != logs.CSV && format != logs.CSVShort {
		require.Equal(t, want.Unit, got.Unit, what)
		require.Equal(t, want.Time, got.Time, what)
	}
	switch {
	case want.Histogram != nil:
		require.True(t, got.Histogram != nil || len(got.Array) == 23, what)
	case format == logs.Table:
		require.InDelta(t, want.Value, got.Value, math.Abs(want.Value)/2000+1e-6, what)
	default:
		wantInt, _ := want.Int()
		gotInt, _ := got.Int()
		require.Equal(t, want.Value, got.Value, what)
		require.Equal(t, wantInt, gotInt, what)
		require.Equal(t, want.Sequence, got.Sequence, what)
	}
}
