package counters_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
)

const (
	finished    = "/threads/count/cumulative"
	finishedOn0 = "/threads{locality#0/worker-thread#0}/count/cumulative"
	finishedBy  = "/threads{locality#0/worker-thread#*}/count/cumulative"
	inTasks     = "/threads/time/cumulative"
	queueLength = "/threadqueue{locality#0/total/total}/length"
)

func derive(operation string, operands ...string) string {
	return "/arithmetics/" + operation + "@" + strings.Join(operands, ",")
}

func TestArithmetics(t *testing.T) {
	s := snapshotOf(twoPools()) // its workers finished 30, 10 and 1000 tasks
	for _, tc := range []struct {
		name string
		want float64
		unit string
	}{
		{derive("add", finished), 1040, ""},
		{derive("add", at("/total", finished)), 1040, ""},
		{derive("add", at("/pool#*", finished)), 1040, ""},
		{derive("add", finishedBy), 1040, ""},
		{derive("add", "/locks/time/wait@*"), 3883, "ns"},
		{derive("add", "/locks/time/wait@cache", "/locks/time/wait@later"), 150, "ns"},
		{derive("add", "/runtime/uptime", inTasks), 2_015_078_000 + 15000, "ns"},
		{derive("subtract", finishedOn0, finished), -1010, ""},
		{derive("subtract", finishedBy), -980, ""},
		{derive("multiply", finishedOn0, finishedOn0), 900, ""},
		{derive("multiply", inTasks, inTasks), 15000 * 15000, "ns^2"},
		{derive("divide", inTasks, finishedOn0), 500, "ns"},
		{derive("divide", inTasks, "/threads/time/overall"), 0.75, ""},
		{derive("divide", inTasks, "/runtime/uptime"), 15000 / 2_015_078_000.0, ""},
		{derive("divide", finishedOn0, "{"+derive("divide", inTasks, finishedOn0)+"}"), 0.06, "1/ns"},
		{derive("divide", "/runtime/memory/heap", inTasks), (100 + float64(reading.HeapBytes)) / 15000, "bytes/ns"},
		{derive("max", "/scheduler/utilization/instantaneous", "/threads/idle-rate"), 6600, "0.01%"},
		{derive("mean", finishedBy), 1040 / 3.0, ""},
		{derive("variance", at("/pool#default/worker-thread#*", inTasks)), 4000 * 4000, "ns^2"},
		{derive("median", finishedBy), 30, ""},
		{derive("median", finishedOn0, finished), 535, ""},
		{derive("min", finishedBy), 10, ""},
		{derive("count", finishedBy, inTasks), 4, ""},
		{derive("subtract", finished, derive("add", finishedOn0, finishedOn0)), 980, ""},
		{derive("divide", "{"+derive("add", finished, finishedOn0)+"}", finishedOn0), 1070 / 30.0, ""},
	} {
		samples := selected(t, s, tc.name, tc.name)
		require.Equal(t, []string{tc.name}, names(samples))
		assert.Equal(t, tc.want, samples[0].Value, tc.name)
		assert.Equal(t, tc.unit, samples[0].Unit, tc.name)
	}
}

func TestArithmeticsIsExactOnLargeNumbers(t *testing.T) {
	p := twoWorkers()
	p.Pools[0].Workers[0].Tasks = 1<<60 + 1
	sum, exact := selected(t, snapshotOf(p), derive("add", finishedBy))[0].Int()
	assert.True(t, exact)
	assert.Equal(t, int64(1<<60+11), sum)
	assert.Equal(t, 10.0, value(t, snapshotOf(p), derive("subtract", finished, finishedOn0)))
	assert.Equal(t, float64(1<<120), value(t, snapshotOf(p), derive("multiply", finishedOn0, finishedOn0)))
}

func TestDerivedFiguresThatDoNotExist(t *testing.T) {
	p := twoWorkers()
	p.Pools[0].Workers[1].Unpinned = "no"
	s := snapshotOf(p)
	for name, want := range map[string]string{
		derive("divide", finished, "/threads/count/spares"):               "divides by 0",
		derive("add", at("/worker-thread#*", "/threads/time/cpu-user")):   "not pinned",
		derive("divide", "/locks/time/wait@q*"):                           "at least two",
		derive("multiply", slices.Repeat([]string{inTasks}, 100)...):      "too large",
		"/statistics{/threadqueue/length}/max@10":                         "counters.Reader",
		derive("add", "/statistics{/threadqueue/length}/rolling_max@1,5"): "counters.Reader",
	} {
		samples, err := s.Select(name)
		assert.ErrorIs(t, err, counters.ErrUnavailable)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, samples)
	}
	later := derive("subtract", "/locks/time/wait@later", "/locks/time/wait@*")
	assert.Empty(t, selected(t, s, later))
	_, err := s.Value(later)
	assert.ErrorContains(t, err, "nothing of that name")
}

func TestBadDerivedNames(t *testing.T) {
	nested := func(depth int) string {
		return strings.Repeat("/statistics{", depth) + finished + strings.Repeat("}/max", depth)
	}
	reader, err := counters.NewReader(fixed(twoWorkers()), counters.Request{Pattern: nested(8)})
	require.NoError(t, err)
	reader.Close()
	for name, want := range map[string]string{
		nested(9):    "nested 8 deep",
		nested(3000): "nested 8 deep",
		strings.Repeat("/arithmetics/add@", 3000) + finished:   "nested 8 deep",
		derive("add", slices.Repeat([]string{"/*"}, 2000)...):  "more than 1024 names",
		derive("add", finished, inTasks):                       "different units, [] and [ns]",
		derive("add", finished, "5"):                           `"5" is no counter's name`,
		derive("add", finished, ""):                            `"" is no counter's name`,
		derive("add", "/locks/time/wait@a}"):                   `\x7d`,
		derive("add", "/threads/time/histogram"):               "no single number",
		derive("add", "/threads/idel-rate"):                    "the nearest is /threads/idle-rate",
		derive("subtract", finished):                           "at least two",
		derive("sub", finished):                                "the nearest is /arithmetics/subtract",
		"/arithmetics{locality#0/worker-thread#0}/add@/*":      "takes no instance",
		"/statistics{/threads/time/histogram}/max":             "no single number",
		"/statistics{/threadqueue/length}/rolling_avg":         "the nearest is rolling_",
		"/statistics{/threadqueue/length}/max@":                "the interval must be",
		"/statistics{/threadqueue/length}/max@-5":              "the interval must be",
		"/statistics{/threadqueue/length}/max@10us":            "the interval must be",
		"/statistics{/threadqueue/length}/max@10,yes":          "0 or 1",
		"/statistics{/threadqueue/length}/rolling_max@1,70000": "the window must be",
		"/statistics{/threadqueue/length/max":                  "needs a base counter",
		"/statistics{" + at("/pool#x", finished) + "}/max":     "no such pool",
	} {
		_, err := counters.NewReader(fixed(twoWorkers()), counters.Request{Pattern: name})
		require.ErrorIs(t, err, counters.ErrUnknown, want)
		assert.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 300)
	}
}

func fixed(p *reading.Process) func() *counters.Snapshot {
	return func() *counters.Snapshot { return snapshotOf(p) }
}

// script returns a source for a synctest bubble. In the n-th period of 10 ms,
// lengths[n] tasks are queued outside, and as many have finished since the last.
func script(lengths ...int64) func() *counters.Snapshot {
	start := time.Now()
	return func() *counters.Snapshot {
		elapsed := time.Since(start)
		pool := reading.Pool{Name: "default", Workers: make([]reading.Worker, 1)}
		for _, n := range lengths[:min(int(elapsed/(10*time.Millisecond))+1, len(lengths))] {
			pool.Queued = n
			pool.Workers[0].Tasks += n
			pool.Workers[0].Task += n
		}
		return snapshotOf(&reading.Process{To: 1 + int64(elapsed), Pools: []reading.Pool{pool}})
	}
}

func newReader(t *testing.T, source func() *counters.Snapshot, requests ...counters.Request) *counters.Reader {
	t.Helper()
	reader, err := counters.NewReader(source, requests...)
	require.NoError(t, err)
	t.Cleanup(reader.Close)
	return reader
}

func read(t *testing.T, r *counters.Reader) []counters.Sample {
	t.Helper()
	samples, err := r.Read()
	require.NoError(t, err)
	return samples
}

func TestStatistics(t *testing.T) {
	of := func(base, operation string) string { return "/statistics{" + base + "}/" + operation }
	total := at("/total/total", finished)
	for name, want := range map[string][]float64{
		of(queueLength, "average@10"):                                            {5},
		of(queueLength, "average@20ms"):                                          {5},
		of(queueLength, "average"):                                               {7}, // no sample yet
		of(queueLength, "stddev@10"):                                             {2},
		of(queueLength, "median@10"):                                             {4.5},
		of(queueLength, "min@10"):                                                {2},
		of(queueLength, "max@10"):                                                {9},
		of(queueLength, "rolling_average@10,2"):                                  {6},
		of(queueLength, "rolling_stddev@10,2"):                                   {math.Sqrt2},
		of(queueLength, "rolling_stddev@10,1"):                                   {0},
		of(queueLength, "rolling_min@10,3"):                                      {5},
		of(queueLength, "rolling_max@10,3"):                                      {7},
		of(total, "max@10"):                                                      {140},
		of(total, "max@10,1"):                                                    {9},
		of(total, "rolling_min@10,3,1"):                                          {5},
		of("/threadqueue/length", "max@10"):                                      {9, 0, 9},
		of(of(queueLength, "max@10"), "min@20"):                                  {4},
		of(of(queueLength, "max@10"), "average@20,1"):                            {6.25},
		of(derive("add", queueLength, queueLength), "max@10"):                    {18},
		derive("add", of("/threadqueue/length", "rolling_max@10,3"), total):      {147},
		derive("subtract", of(queueLength, "max@10"), of(queueLength, "min@10")): {7},
	} {
		synctest.Test(t, func(t *testing.T) {
			reader := newReader(t, script(100, 2, 4, 9, 4, 4, 5, 5, 7), counters.Request{Pattern: name})
			time.Sleep(85 * time.Millisecond)
			assert.InDeltaSlice(t, want, values(read(t, reader)), 1e-12, name)
			assert.Len(t, read(t, reader), len(want), name)
		})
	}
}

func TestExtremesCoverWhatIsReadBetweenSamples(t *testing.T) {
	// The samples are 5, 5 and 5. The reads fall between them, on 9, 1 and 4.
	for operation, want := range map[string][]float64{
		"max@20":           {9, 9, 9},
		"min@20":           {5, 1, 1},
		"max@1h":           {9, 9, 9},
		"rolling_max@20,2": {9, 5, 5},
		"rolling_min@20,2": {5, 1, 4},
		"average@20":       {5, 5, 5},
		"max@20,1":         {5, 5, 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			reader := newReader(t, script(100, 0, 5, 9, 5, 1, 5, 4), counters.Request{Pattern: "/statistics{" + queueLength + "}/" + operation})
			time.Sleep(15 * time.Millisecond)
			var got []float64
			for range want {
				time.Sleep(20 * time.Millisecond)
				got = append(got, values(read(t, reader))...)
			}
			assert.Equal(t, want, got, operation)
		})
	}
}

func TestStatisticsEndWithTheirRuntime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		running, closes := script(0, 4, 8), time.Now().Add(20*time.Millisecond)
		var last *counters.Snapshot
		reader := newReader(t, func() *counters.Snapshot {
			if !time.Now().After(closes) {
				last = running()
			}
			return last
		}, counters.Request{Pattern: "/statistics{" + at("/total/total", finished) + "}/average@10,1"})
		time.Sleep(time.Second)
		assert.Equal(t, []float64{6}, values(read(t, reader)))
	})
}

func TestStatisticsKeepZerosUnitsAndSamplesOfWhatIsAbsentNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := newReader(t, script(0, 8, 0, 0, 0),
			counters.Request{Pattern: "/statistics{/threadqueue/length}/average@10"},
			counters.Request{Pattern: "/statistics{" + derive("divide", inTasks, queueLength) + "}/max@10"})
		time.Sleep(45 * time.Millisecond)
		samples := read(t, reader)
		assert.Equal(t, []float64{2, 0, 2, 1}, values(samples))
		assert.Equal(t, "ns", samples[3].Unit)
	})
}

func TestMedianOfMoreSamplesThanItKeeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := newReader(t, script(0), counters.Request{Pattern: "/statistics{/runtime/uptime}/median@1"})
		time.Sleep(12 * time.Second)
		assert.InDelta(t, 6, read(t, reader)[0].Value, 0.8) // ten standard deviations
	})
}

func TestEachReaderHasItsOwnBaseline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := []counters.Request{
			{Pattern: finishedOn0, Reset: true},
			{Pattern: derive("add", finishedOn0, finished), Reset: true},
			{Pattern: "/statistics{" + queueLength + "}/max@10", Reset: true},
			{Pattern: finishedOn0},
			{Pattern: finishedBy},
		}
		source := script(1, 9, 2, 3, 1)
		often, once := newReader(t, source, requests...), newReader(t, source, requests...)
		time.Sleep(25 * time.Millisecond)
		assert.Equal(t, []float64{12, 12, 24, 9}, values(read(t, often)))
		time.Sleep(20 * time.Millisecond)
		second := read(t, often)
		assert.Equal(t, []float64{16, 4, 8, 3}, values(second))
		assert.Equal(t, []float64{16, 16, 32, 9}, values(read(t, once)))
		for _, sample := range second {
			assert.Contains(t, sample.String(), ",2,0.045000,[s],")
		}
	})
}

func TestCloseEndsTheSampling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := newReader(t, script(0, 3, 50, 1), counters.Request{Pattern: "/statistics{" + queueLength + "}/max@10"})
		time.Sleep(15 * time.Millisecond)
		reader.Close()
		time.Sleep(time.Second)
		assert.Equal(t, []float64{3}, values(read(t, reader)))
	})
}

func TestReaderGivesTheReport(t *testing.T) {
	var lines strings.Builder
	for _, sample := range read(t, newReader(t, fixed(withNames()), counters.Request{Report: true})) {
		fmt.Fprintln(&lines, sample)
	}
	assert.Equal(t, report(t, withNames()), lines.String())
}

func TestReaderFollowsTheProgramsCounters(t *testing.T) {
	reader := newReader(t, counters.Read, counters.Request{Pattern: "/user/followed/*"})
	assert.Empty(t, read(t, reader))
	for _, name := range []string{"followed/a", "followed/b"} {
		count := counters.Must(counters.NewCount(name, "", ""))
		assert.Equal(t, []string{"/user{locality#0/total}/" + name}, names(read(t, reader)))
		count.Remove()
	}
	assert.Empty(t, read(t, reader))
}

// readAny returns the samples of a name, and checks that a refusal is one line.
func readAny(t require.TestingT, name string) []counters.Sample {
	reader, err := counters.NewReader(fixed(withNames()), counters.Request{Pattern: name})
	if err != nil {
		require.ErrorIs(t, err, counters.ErrUnknown)
		require.NotContains(t, err.Error(), "\n")
		return nil
	}
	reader.Close()
	samples, err := reader.Read()
	require.NotErrorIs(t, err, counters.ErrUnknown)
	return samples
}

// checkRoundTrip checks that each printed name selects the same counter again.
func checkRoundTrip(t require.TestingT, samples []counters.Sample) {
	for _, sample := range samples[:min(len(samples), 8)] {
		again := readAny(t, sample.Name)
		require.NotEmpty(t, again, sample.Name)
		short := strings.NewReplacer("total/total", "total") // as in HPX, {L/total} is printed in full
		require.Equal(t, short.Replace(sample.Name), short.Replace(again[0].Name))
		require.Equal(t, sample.Unit, again[0].Unit)
		require.InDelta(t, sample.Value, again[0].Value, 1e-9*max(sample.Value, -sample.Value), sample.Name)
	}
}

// drawTime returns a good name whose figures are all in nanoseconds.
func drawTime(t *rapid.T, depth int) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "piece") }
	switch form := rapid.IntRange(0, min(depth, 2)).Draw(t, "form"); form {
	case 1:
		var operands []string
		for range rapid.IntRange(2, 3).Draw(t, "operands") {
			operand := drawTime(t, depth-1)
			if strings.HasPrefix(operand, "/arithmetics") || rapid.Bool().Draw(t, "braces") {
				operand = "{" + operand + "}"
			}
			operands = append(operands, operand)
		}
		return derive(pick("add", "subtract", "mean", "median", "min", "max"), operands...)
	case 2:
		return "/statistics{" + drawTime(t, depth-1) + "}/" + pick("max", "stddev@1h", "median@90000,0", "rolling_min@1h,3,0")
	}
	name := pick(inTasks, inTasks+`@a\,\*`, inTasks+"@*", "/locks/time/wait@queue", "/waits/time/wait@*", "/threads/time/overhead/*")
	return at(pick("", "/total", "/total/total", "/pool#*", "/worker-thread#*", "/pool#default/worker-thread#1"), name)
}

func TestNestedNamesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		samples := readAny(t, drawTime(t, 4))
		require.NotEmpty(t, samples)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(names(samples)))), len(samples))
		require.Equal(t, "ns", samples[0].Unit)
		checkRoundTrip(t, samples)
	})
}

func FuzzReader(f *testing.F) {
	f.Add("/statistics{/statistics{/locks/time/wait@*}/rolling_max@10,5}/min@1s")
	f.Add(derive("divide", "{"+derive("variance", finishedBy)+"}", "/statistics{/runtime/uptime}/max@10,0", `/locks/time/hold@q\x75eue`))
	f.Add("/counters/arithmetics{locality#0/total}/count@/*")
	f.Fuzz(func(t *testing.T, name string) {
		samples := readAny(t, name)
		if len(samples) > 0 && strings.Contains(name, "/statistics") { // its value may depend on the clock
			require.NotEmpty(t, readAny(t, samples[0].Name))
			return
		}
		checkRoundTrip(t, samples)
	})
}
