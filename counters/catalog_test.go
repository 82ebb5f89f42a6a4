package counters_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/reading"
)

func TestEveryFormula(t *testing.T) {
	// The figures of the total, of each worker and of the external line, as far
	// as the type has them.
	want := map[string][]float64{
		"/threads/time/overall":                  {15000, 10000, 5000},
		"/threads/time/cumulative":               {10000, 9000, 1000},
		"/threads/time/cumulative-overhead":      {5000, 1000, 4000},
		"/threads/time/overhead/scheduling":      {150, 100, 50},
		"/threads/time/overhead/locks":           {2300, 300, 2000},
		"/threads/time/overhead/no-work":         {2550, 600, 1950},
		"/threads/time/spinning":                 {650, 250, 400},
		"/threads/time/parked":                   {4200, 650, 3550},
		"/threads/time/cpu-user":                 {10300, 9100, 1200},
		"/threads/time/cpu-system":               {100, 70, 30},
		"/threads/time/average":                  {250, 300, 100},
		"/threads/time/average-overhead":         {125, 33, 400},
		"/threads/time/average-phase":            {166, 200, 66},
		"/threads/time/average-phase-overhead":   {83, 22, 266},
		"/threads/time/p50":                      {10, 10, 30},
		"/threads/time/p90":                      {20, 20, 30},
		"/threads/time/p99":                      {30, 20, 50},
		"/threads/time/p99.9":                    {40, 20, 50},
		"/threads/time/max":                      {50, 20, 50},
		"/threads/time/histogram":                {14, 13, 31},
		"/locks/time/wait-histogram":             {7},
		"/waits/time/wait-histogram":             {9},
		"/threads/idle-rate":                     {3333, 1000, 8000},
		"/threads/count/cumulative":              {40, 30, 10},
		"/threads/count/cumulative-phases":       {60, 45, 15},
		"/threads/count/inlined":                 {570, 500, 70},
		"/threads/count/cancelled":               {16, 12, 4},
		"/threads/count/spares":                  {0},
		"/threads/count/stolen-to-pending":       {8, 2, 6},
		"/threads/count/stolen-from-pending":     {6, 5, 1},
		"/threads/count/wake-ups":                {11, 3, 8},
		"/threads/count/instantaneous/active":    {1, 1, 0},
		"/threads/count/instantaneous/pending":   {48, 7, 1, 40},
		"/threads/count/instantaneous/suspended": {9, 0, 0, 9},
		"/threads/count/instantaneous/all":       {58, 8, 1, 49},
		"/threads/bind/cpu":                      {4, 6},
		"/threadqueue/length":                    {48, 7, 1, 40},
		"/scheduler/utilization/instantaneous":   {50},
		"/runtime/uptime":                        {2.015078},
		"/locks/time/wait":                       {3883, 850, 3000, 33},
		"/locks/time/wait-hottest-instance":      {3823},
		"/locks/time/hold":                       {8500},
		"/locks/utilization":                     {8500},
		"/locks/time/idle-caused":                {2300, 300, 2000},
		"/locks/time/wait-p50":                   {5},
		"/locks/time/wait-p99":                   {25},
		"/locks/time/wait-max":                   {30},
		"/locks/count/acquired":                  {420},
		"/locks/count/contended":                 {106},
		"/locks/count/waiters":                   {2},
		"/locks/count/instances":                 {4},
		"/waits/time/wait":                       {8500, 0, 8000, 500},
		"/waits/time/wait-p50":                   {7},
		"/waits/time/wait-p99":                   {17},
		"/waits/time/wait-max":                   {27},
		"/waits/count/waited":                    {200},
		"/waits/count/waiters":                   {7},
	}
	s := snapshotOf(twoWorkers())
	var listed []string
	for _, typ := range counters.Types() {
		listed = append(listed, typ.Name)
		var got []float64
		for _, sample := range selected(t, s, typ.Name) {
			got = append(got, sample.Value)
			assert.Equal(t, typ.Unit, sample.Unit, sample.Name)
			assert.Equal(t, sample.Value, value(t, s, sample.Name), sample.Name)
		}
		assert.Equal(t, want[typ.Name], got, typ.Name)
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), listed)
}

func TestOneLockHasItsOwnFigures(t *testing.T) {
	s := snapshotOf(twoWorkers())
	for name, want := range map[string]float64{
		"/locks/time/wait@queue":                                    3733,
		"/locks{locality#0/worker-thread#1}/time/wait@queue":        3000,
		"/locks{locality#0/pool#default}/time/wait@queue":           3700,
		"/locks{locality#0/external/total}/time/wait@queue":         33,
		"/locks{locality#0/external/total}/time/wait@cache":         0,
		"/locks/time/idle-caused@queue":                             2200,
		"/locks{locality#0/worker-thread#0}/time/idle-caused@cache": 100,
		"/locks/utilization@queue":                                  7500,
		"/locks/time/wait-p99@queue":                                15,
		"/locks/count/acquired@c*":                                  20,
		"/waits/time/wait@done":                                     8500,
	} {
		assert.Equal(t, want, value(t, s, name), name)
	}
}

func TestTotalsAreTheSumOfTheirPrintedParts(t *testing.T) {
	s := snapshotOf(withNames())
	sum := func(samples []counters.Sample) (total float64) {
		for _, sample := range samples {
			total += sample.Value
		}
		return total
	}
	for _, typ := range counters.Types() {
		isRatio := slices.ContainsFunc([]string{"average", "p5", "p9", "max", "rate", "/scheduler", "bind", "histogram"},
			func(word string) bool { return strings.Contains(typ.Name, word) })
		if isRatio {
			continue
		}
		if strings.Contains(typ.Per, "worker") {
			for _, instance := range []string{"/total", "/pool#default", "/pool#runtime-6"} {
				lines := selected(t, s, at(instance, typ.Name))
				assert.Equal(t, lines[0].Value, sum(lines[1:]), lines[0].Name)
			}
		}
		if strings.Contains(typ.Per, "name") && !strings.HasPrefix(typ.Name, "/threads") { // not every task has a name
			assert.Equal(t, value(t, s, typ.Name), sum(selected(t, s, at("/total/total", typ.Name)+"@*")), typ.Name)
		}
	}
	assert.Equal(t, 11.0, value(t, s, "/locks{locality#0/external}/time/wait"), "the second pool's wait is its own")
}

func TestRatiosAtTheirLimits(t *testing.T) {
	const year = int64(365 * 24 * time.Hour)
	fresh := snapshotOf(&reading.Process{
		Pools: []reading.Pool{{Name: "default", Workers: make([]reading.Worker, 1)}},
		Locks: []reading.Lock{{Name: "a", Hold: 5, Instances: 1}},
	})
	old := snapshotOf(&reading.Process{
		To:    4 * year,
		Pools: []reading.Pool{{Name: "default", Workers: []reading.Worker{{Times: reading.Times{Task: year, NoWork: 3 * year}}}}},
		Locks: []reading.Lock{
			{Name: "half", Hold: 2 * year, Instances: 1},
			{Name: "overshoot", Hold: 5 * year, Instances: 1},
			{Name: "shared", Hold: 9 * year, Instances: 2},
		},
	})
	assert.Equal(t, 10000.0, value(t, fresh, "/threads/idle-rate"))
	assert.Zero(t, value(t, fresh, "/threads/time/average"))
	assert.Zero(t, value(t, fresh, "/locks/utilization"))
	assert.Equal(t, 7500.0, value(t, old, "/threads/idle-rate"))
	assert.Equal(t, 5000.0, value(t, old, "/locks/utilization@half"))
	assert.Equal(t, 10000.0, value(t, old, "/locks/utilization@overshoot"))
	assert.Equal(t, 20000.0, value(t, old, "/locks/utilization@shared"))
}

func TestEveryTypeIsDescribed(t *testing.T) {
	for _, typ := range counters.Types() {
		require.Regexp(t, `^[A-Za-z].*\.$`, typ.Meaning, typ.Name)
		require.Regexp(t, `^(exact|sampled)`, typ.Accuracy, typ.Name)
	}
}
