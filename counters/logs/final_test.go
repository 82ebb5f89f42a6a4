package logs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

func TestFinalAfterResets(t *testing.T) {
	interval := func(n int, count, nanos int64) []counters.Sample {
		return snapshot(n, resetting(sample(tasks, count, "")), resetting(sample(busy, nanos, "ns")), resetting(sample(idle, count, "0.01%")))
	}
	final := func(format logs.Format, snapshots ...[]counters.Sample) ([]logs.Figure, logs.Resets) {
		return read(t, write(t, format, logs.Options{}, snapshots...)).Runs[0].Final()
	}

	figures, resets := final(logs.JSON, interval(1, 1, 10), interval(2, 2, 20))
	assert.Equal(t, logs.ResetsAddedUp, resets)
	assert.Equal(t, []float64{3, 30, 2}, valuesOf(figures))
	assert.True(t, !figures[0].Reset && figures[2].Reset, "only the rate is left covering one interval")

	figures, resets = final(logs.Normal, interval(1, 9, 10), interval(2, 2, 20))
	assert.Equal(t, logs.ResetsAddedUp, resets)
	assert.Equal(t, []float64{11, 20, 2}, valuesOf(figures))
	assert.True(t, !figures[0].Doubtful && figures[1].Doubtful, "a time that rose may have been reset too")

	figures, _ = final(logs.JSON, interval(1, 1, 10), interval(3, 2, 20))
	assert.True(t, figures[0].Doubtful, "a reading is missing")

	figures, resets = final(logs.CSV, interval(1, 9, 10), interval(2, 2, 20))
	assert.Equal(t, logs.ResetsUnknown, resets)
	assert.Equal(t, []float64{2, 20, 2}, valuesOf(figures))

	for _, format := range []logs.Format{logs.Normal, logs.CSV, logs.JSON, logs.Table} {
		figures, _ = final(format,
			snapshot(1, sample(tasks, 9, ""), resetting(sample(tasks, 9, ""))),
			snapshot(2, sample(tasks, 11, ""), resetting(sample(tasks, 2, ""))))
		assert.Equal(t, []float64{11}, valuesOf(figures), format)
	}
}

func TestFinalAddsUpTheProgramsOwnCounts(t *testing.T) {
	count, gauge := counters.Must(counters.NewCount("a", "", "")), counters.Must(counters.NewGauge("b", "", ""))
	timer := counters.Must(counters.NewTimer("c", ""))
	defer count.Remove()
	defer gauge.Remove()
	defer timer.Remove()
	var requests []counters.Request
	for _, name := range []string{"a", "b", "c/count", "c/total"} {
		requests = append(requests, counters.Request{Pattern: "/user/" + name, Reset: true})
	}
	reader, err := counters.NewReader(counters.Read, requests...)
	require.NoError(t, err)
	var snapshots [][]counters.Sample
	for range 3 {
		count.Add(5)
		gauge.Set(7)
		timer.Record(100)
		samples, err := reader.Read()
		require.NoError(t, err)
		snapshots = append(snapshots, samples)
	}
	figures, _ := read(t, write(t, logs.JSON, logs.Options{}, snapshots...)).Runs[0].Final()
	assert.Equal(t, []float64{15, 7, 3, 300}, valuesOf(figures))
}

func TestUptimeIsNotAddedUp(t *testing.T) {
	at := func(n int) []counters.Sample {
		return snapshot(n, resetting(sample("/runtime{locality#0/total}/uptime", int64(n), "s")))
	}
	figures, _ := read(t, write(t, logs.JSON, logs.Options{}, at(1), at(2), at(3))).Runs[0].Final()
	assert.Equal(t, []float64{3}, valuesOf(figures), "a reset leaves it as it is")
}

func TestACountThatFallsIsAReset(t *testing.T) {
	for _, name := range []string{
		"/runtime{locality#0/total}/io/read_syscalls", "/runtime{locality#0/total}/memory/allocated",
		"/span{locality#0/total}/time/span", "/threads{locality#0/total}/count/stolen-to-staged",
	} {
		figures, _ := read(t, write(t, logs.Normal, logs.Options{}, snapshot(1, sample(name, 9, "")), snapshot(2, sample(name, 2, "")))).Runs[0].Final()
		assert.Equal(t, []float64{11}, valuesOf(figures), name)
	}
}

func TestALevelThatFallsIsNoReset(t *testing.T) {
	for _, name := range []string{
		"/span{locality#0/total}/time/span@parse",
		"/runtime{locality#0/total}/count/gomaxprocs", idle, "/threads{locality#0/total}/count/instantaneous/all", "/locks{locality#0/total}/count/waiters@q", "/threads{locality#0/total}/time/average",
	} {
		figures, resets := read(t, write(t, logs.Normal, logs.Options{}, snapshot(1, sample(name, 9, "")), snapshot(2, sample(name, 2, "")))).Runs[0].Final()
		assert.Equal(t, logs.NoResetSeen, resets, name)
		assert.Equal(t, []float64{2}, valuesOf(figures), name)
	}
}

func TestSplitName(t *testing.T) {
	for name, want := range map[string]logs.Name{
		idle: {Type: "/threads/idle-rate", Worker: -1},
		"/threads{locality#3/pool#io/worker-thread#12}/a/b": {Type: "/threads/a/b", Locality: 3, Pool: "io", Worker: 12},
		"/threads{locality#0/worker-thread#1/total}/a":      {Type: "/threads/a", Worker: 1},
		"/threads{locality#0/pool#default/total}/a":         {Type: "/threads/a", Pool: "default", Worker: -1},
		"/threads{locality#0/external/total}/a":             {Type: "/threads/a", Worker: -1, External: true},
		wait + `a\,{b}@\n`:                                  {Type: "/locks/time/wait", Worker: -1, Parameter: "a,{b}@\n", Named: true},
		wait + `\e`:                                         {Type: "/locks/time/wait", Worker: -1, Named: true},
		"/statistics{" + idle + "}/max@5,3":                 {Type: "/statistics/max", Worker: -1, Base: idle, Parameter: "5,3", Named: true},
		"/arithmetics/add@" + idle + "," + tasks:            {Type: "/arithmetics/add", Worker: -1, Parameter: idle + "," + tasks, Named: true},
	} {
		got, err := logs.SplitName(name)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		assert.Equal(t, want.Worker < 0 && !want.External && want.Base == "", got.IsTotal())
	}
	for _, name := range []string{"", "tasks", "/threads{locality#0/a", "/threads{locality#*/total}/a", "/threads{locality#0/worker-thread#-1}/a"} {
		_, err := logs.SplitName(name)
		assert.Error(t, err, name)
	}
}
