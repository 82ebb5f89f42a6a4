package explain_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters/explain"
)

func entry(kind explain.Kind, time float64, function string) explain.Entry {
	return explain.Entry{Kind: kind, Time: time, Location: explain.Location{Place: &explain.Place{Function: function, File: "/a/main.go", Line: 7}}}
}

// measured returns three timed runs and a traced one. Its first entries are the running ones.
func measured(cpus, running int, entries ...explain.Entry) (inputs []explain.Input) {
	p := explain.Process{CPUs: cpus}
	for i, e := range entries {
		if p.Wall += e.Time / float64(cpus); i < running {
			p.CPU += e.Time
		}
	}
	for range 4 {
		inputs = append(inputs, explain.Input{Process: new(p)})
	}
	inputs[3].Process.Profile = &explain.Profile{Sampled: true, CPU: p.CPU, Running: entries[:running], Idle: entries[running:]}
	return inputs
}

var (
	work  = entry(explain.Useful, 2, "main.work")
	onOne = measured(1, 1, work)
)

func compared(t *testing.T, inputs []explain.Input) *explain.Report {
	t.Helper()
	return checked(t, explain.Runs(slices.Concat(onOne, inputs)...))
}

func TestEachLossOfAProcessHasItsPlaceAndItsGain(t *testing.T) {
	for _, kind := range []explain.Kind{explain.LockWait, explain.Serial, explain.LongTask, explain.Stage, explain.Blocking, explain.Collector, explain.SmallTasks} {
		report := compared(t, measured(2, 1, work, entry(kind, 1, "main.slow"), entry(explain.Serial, 0.02, "main.main")))
		require.Equal(t, kind, report.Verdict.Cause)
		require.Equal(t, "main.slow", report.Verdict.Place.Function)
		require.InDelta(t, 1.5, report.Verdict.Gain, 0.02)
		require.Contains(t, report.String(), "In main.slow (main.go:7).")
		require.Equal(t, 3, report.Runs[1].Repeats, "the traced run is not timed")
	}
}

func TestInflatedWorkIsFoundByComparingFunctions(t *testing.T) {
	one := measured(1, 2, work, entry(explain.Useful, 0.5, "main.count"))
	two := measured(2, 2, work, entry(explain.Useful, 3, "main.count"))
	report := checked(t, explain.Runs(slices.Concat(one, two)...))
	require.Equal(t, explain.Interference, report.Verdict.Cause)
	require.Equal(t, "main.count", report.Verdict.Place.Function)
	require.InDelta(t, 2, report.Verdict.Gain, 0.01)
	require.Equal(t, explain.NoLossSeen, checked(t, explain.Runs(two...)).Verdict.Outcome)
}

func TestAHealthyProcessIsNotAccusedOfWhatTheMachineDid(t *testing.T) {
	sound := func() []explain.Input { return measured(2, 1, work, entry(explain.Serial, 0.1, "main.main")) }
	require.Equal(t, explain.Healthy, compared(t, sound()).Verdict.Outcome)

	for taken, want := range map[float64]string{1: "other-process", 0: "cannot-decide"} {
		slowed := sound()
		for _, in := range slowed[:3] {
			in.Process.Wall, in.Process.Taken = in.Process.Wall+0.5, taken
		}
		report := compared(t, slowed)
		require.Equal(t, want, answer(report))
		require.False(t, slices.ContainsFunc(report.Runs[1].Causes, func(c explain.Cause) bool { return c.Kind != explain.OtherProcess }))
	}
}

func TestNoiseAsksForMoreRepeatsAndDecidesNothing(t *testing.T) {
	runs := measured(2, 1, work)
	require.True(t, explain.Settled(slices.Concat(onOne, runs)...))
	runs[0].Process.Wall, runs[0].Process.CPU = 1.6, 3.2
	require.False(t, explain.Settled(slices.Concat(onOne, runs)...))
	require.Contains(t, compared(t, runs).Verdict.Summary, "no difference stands out")
}

func TestTimesAloneNameNoCause(t *testing.T) {
	report := checked(t, explain.Runs(slices.Concat(onOne[:3], measured(2, 1, work, entry(explain.LockWait, 2, "main.slow"))[:3])...))
	require.Contains(t, report.Verdict.Summary, "used 1.00 of 2 CPUs")
	require.Contains(t, report.Verdict.Next[0], "go run")
}

func TestAQuietServiceIsNotAccusedOfServingOneRequestAtATime(t *testing.T) {
	service := measured(2, 1, work, entry(explain.Serial, 2, "main.serve"), explain.Entry{Kind: explain.NoWork, Time: 6})[3]
	require.Contains(t, checked(t, explain.Runs(service)).Verdict.Summary, "had nothing more to do")
}

func TestASpindleLockGetsItsFunctionFromTheTrace(t *testing.T) {
	runs := measured(2, 1, entry(explain.Useful, 1.1, "main.visit"), entry(explain.Serial, 0.9, "main.visit"))
	runs[3].Process.Profile.Lines = []explain.Place{{Function: "main.other", File: "/a/x.go", Line: 20}, {Function: "main.visit", File: "/a/x.go", Line: 5}}
	for i := range runs {
		runs[i].Samples = locked.input().Samples
	}
	cause := checked(t, explain.Runs(runs...)).Runs[0].Causes[0]
	require.Equal(t, "a at b", cause.Where)
	require.Equal(t, &explain.Place{Function: "main.visit", File: "/a/x.go", Line: 7}, cause.Place)
}

func TestAnyProfileGivesASoundReport(t *testing.T) {
	kinds := []explain.Kind{explain.Useful, explain.LockWait, explain.Serial, explain.Collector, explain.Scheduling, explain.NoWork, explain.OffCPU, explain.Interference, "new"}
	rapid.Check(t, func(r *rapid.T) {
		var inputs []explain.Input
		for range rapid.IntRange(1, 3).Draw(r, "series") {
			var entries []explain.Entry
			for i := range rapid.IntRange(1, 5).Draw(r, "entries") {
				e := entry(rapid.SampledFrom(kinds).Draw(r, "kind"), rapid.Float64Range(0, 3).Draw(r, "time"), string(rune('a'+i)))
				if rapid.Bool().Draw(r, "nowhere") {
					e.Place = nil
				}
				entries = append(entries, e)
			}
			series := measured(rapid.IntRange(1, 4).Draw(r, "CPUs"), rapid.IntRange(0, len(entries)).Draw(r, "running"), entries...)
			for _, in := range series {
				in.Process.Wall *= rapid.Float64Range(0.5, 2).Draw(r, "noise")
				in.Process.Taken, in.Process.Limit = rapid.Float64Range(0, 2).Draw(r, "taken"), rapid.Float64Range(0, 4).Draw(r, "limit")
			}
			inputs = append(inputs, series[rapid.IntRange(0, 3).Draw(r, "from"):]...)
		}
		checked(t, explain.Runs(inputs...))
	})
}

func TestGoroutinesWorkIsWork(t *testing.T) {
	wrapped := healthy.with(run{task: 2 * ms, scheduling: 0, noWork: 1998 * ms, tasks: 1, cpu: 2 * ms, processCPU: 1900 * ms, outside: 1898 * ms, delay: 0})
	blocked := wrapped.with(run{noWork: 1000 * ms, "/threads/time/overhead/blocked": 998 * ms})
	for _, r := range []run{wrapped, wrapped.unpinned(), blocked, blocked.unpinned()} {
		report := explained(t, r)
		require.Equal(t, explain.NoLossSeen, report.Verdict.Outcome)
		require.InDelta(t, 1.9, report.Runs[0].Busy, 0.01)
	}
	require.Contains(t, explained(t, wrapped.with(run{processCPU: 5 * ms, outside: 3 * ms})).Verdict.Summary, "the process was idle")
}

func TestBlockedTimeIsBlocking(t *testing.T) {
	report := explained(t, halfIdle.with(run{noWork: 0, "/threads/time/overhead/blocked": 590 * ms}))
	require.Equal(t, "blocking", answer(report))
}

func TestTheTimeBeforeTheRuntimeCounts(t *testing.T) {
	in := healthy.input()
	in.Process = &explain.Process{CPUs: 2, Wall: 2, CPU: 2.955}
	report := checked(t, explain.Runs(in))
	require.Equal(t, "serial", answer(report))
	require.Contains(t, report.String(), "1 s before its runtime started")
	require.InDelta(t, 2, report.Runs[0].Wall, 1e-9)
}

func TestOnlyAnExclusiveLockBounds(t *testing.T) {
	require.NotContains(t, explained(t, locked.with(run{"/locks/count/permits@a at b": 128})).String(), `"a at b" admits one`)
	require.NotContains(t, explained(t, locked.with(run{"/locks/time/hold@a at b": 90_000 * ms})).String(), `"a at b" admits one`)
	hotShard := locked.with(run{"/locks/count/instances@a at b": 64, "/locks/time/wait-hottest-instance@a at b": 900 * ms})
	require.InDelta(t, 1.25, explained(t, hotShard).Bound.SpeedUp(64), 0.01)
	require.NotContains(t, explained(t, healthy.with(run{"/span/time/work": 1100 * ms, "/span/time/span": ms})).String(), "64.0")
}

func TestASpanThatMirrorsTheWorkersBoundsNothing(t *testing.T) {
	report := explained(t, healthy.with(run{"/span/time/work": 1960 * ms, "/span/time/span": 990 * ms}))
	require.Nil(t, report.Bound)
	require.Contains(t, report.String(), "The span is left out")
}

func TestALargerBenchmarkCountIsNoInterference(t *testing.T) {
	require.Equal(t, "healthy", answer(explained(t, healthy, alone.computing(980*ms).with(run{overall: 1000 * ms, tasks: 10000}))))
}

func TestRunsFromBeforeAndAfterAChangeAreNoRepeats(t *testing.T) {
	repaired := healthy.computing(1100 * ms).with(run{overall: 1140 * ms})
	require.Contains(t, explained(t, locked, repaired).Verdict.Summary, "no repeats")
}
