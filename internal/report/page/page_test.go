package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
)

func render(t require.TestingT, content Content) string {
	var page strings.Builder
	require.NoError(t, Write(&page, content))
	return page.String()
}

func TestPartsWithoutFiguresAreLeftOut(t *testing.T) {
	page := render(t, Content{Report: explain.Runs()})
	require.Equal(t, 1, strings.Count(page, "<section"))
	require.NotRegexp(t, `https?:|src=|href=|url\(|@import`, page)
}

func TestEveryTextIsEscaped(t *testing.T) {
	const bad = "\"><script>\x1b\u202e\xff"
	page := render(t, Content{Title: bad, Failures: []string{bad}, Inputs: []explain.Input{{}}, Report: &explain.Report{
		Verdict: explain.Verdict{Summary: bad, Next: []string{bad}},
		Notes:   []string{bad},
		Bound:   &explain.Bound{Work: 9, Span: 1, Lock: bad, LockHold: 5, CriticalPath: []explain.Step{{Name: bad}}},
		Runs: []explain.Run{{
			Workers: 2,
			Causes:  []explain.Cause{{Where: bad, Evidence: []string{bad}, Try: bad, Location: explain.Location{Place: &explain.Place{Function: bad, File: bad}}}},
			Locks:   []explain.Lock{{Name: bad, HeldAt: []explain.Site{{Line: bad}}, WaitedAt: []explain.Site{{Line: bad}}}},
		}},
	}})
	require.Equal(t, 16, strings.Count(page, `&lt;script&gt;\x1b\u202e\xff`))
	require.NotContains(t, page, "<script")
	require.NotContains(t, page, "\x1b")
}

func TestTheCurveStaysInsideItsChart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		report, workers := new(explain.Report), 0
		for range rapid.IntRange(2, 5).Draw(t, "runs") {
			workers += rapid.IntRange(1, 1000).Draw(t, "more workers")
			report.Runs = append(report.Runs, explain.Run{Workers: workers, Wall: 2, WallMin: 1, WallMax: 3, SpeedUp: rapid.Float64Range(0.001, 5000).Draw(t, "speed-up")})
		}
		if rapid.Bool().Draw(t, "bound") {
			report.Bound = &explain.Bound{Work: 1, Span: rapid.Float64Range(0, 1).Draw(t, "span"), LockHold: rapid.Float64Range(0, 1).Draw(t, "hold")}
		}
		c := newCurve(report)
		require.Len(t, c.Marks, len(report.Runs))
		for _, l := range c.Lines {
			for _, segment := range l.Segments {
				for _, place := range []float64{segment[0].X, segment[0].Y, segment[1].X, segment[1].Y} {
					require.InDelta(t, 0.5, place, 0.55)
				}
			}
		}
	})
}

func TestAPerfectSpeedUpLiesOnTheDiagonal(t *testing.T) {
	run := func(workers int, speedUp float64) explain.Run {
		return explain.Run{Workers: workers, SpeedUp: speedUp, Wall: 1, WallMin: 1, WallMax: 1}
	}
	c := newCurve(&explain.Report{Runs: []explain.Run{run(1, 1), run(2, 2), run(4, 2)}})
	for i, want := range []point{{0, 1}, {0.5, 0.5}, {1, 0.5}} {
		require.InDelta(t, want.X, c.Marks[i].X, 1e-9)
		require.InDelta(t, want.Y, c.Marks[i].Y, 1e-9)
	}
}

func TestWorkersComeInOrderWithWhatTheLogHas(t *testing.T) {
	var samples []counters.Sample
	for _, index := range []int{10, 2} {
		samples = append(samples, counters.Sample{Name: fmt.Sprintf("/threads{locality#0/pool#default/worker-thread#%d}/time/cumulative-overhead", index), Value: float64(index) * 1e8})
	}
	bars := workerStack(samples, 2).Bars
	require.Equal(t, []string{"worker 2", "worker 10"}, []string{bars[0].Label, bars[1].Label})
	require.InDelta(t, 0.9, bars[0].Parts[0].Share, 1e-9)
	require.InDelta(t, 0.5, bars[1].Parts[1].From, 1e-9)
	require.Nil(t, workerStack(nil, 2))
}

func TestOneLongTaskAmongManyShows(t *testing.T) {
	log, err := logs.Read(strings.NewReader(`{"spindle":1,"sequence":1,"time":1,"counters":[{"name":"/threads{locality#0/total/total}/time/histogram",` +
		`"value":120,"unit":"ns","histogram":{"count":1000001,"max":20054015,"digits":2,"buckets":[[110,1000000],[20054015,1]]}}]}` + "\n"))
	require.NoError(t, err)
	columns := histograms(explain.FromLog("", log.Runs[0]).Samples, nil)[0].Columns
	require.Len(t, columns, 2)
	require.Equal(t, "100 ns to 133 ns: 1000000", columns[0].Label)
	require.Equal(t, "17.8 ms to 23.7 ms: 1", columns[1].Label)
	require.Equal(t, []float64{1, smallestColumn}, []float64{columns[0].Height, columns[1].Height})
}

func TestWorkersOfDifferentLocalitiesHaveBarsOfTheirOwn(t *testing.T) {
	bars := workerStack([]counters.Sample{
		{Name: "/threads{locality#1/pool#default/worker-thread#0}/time/cumulative", Value: 2e8},
		{Name: "/threads{locality#0/pool#default/worker-thread#0}/time/cumulative", Value: 9e8},
	}, 1).Bars
	require.Equal(t, []string{"L0 worker 0", "L1 worker 0"}, []string{bars[0].Label, bars[1].Label})
	require.InDelta(t, 0.2, bars[1].Parts[0].Share, 1e-9)
}
