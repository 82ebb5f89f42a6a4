package counters_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
)

func values(samples []counters.Sample) (values []float64) {
	for _, s := range samples {
		values = append(values, s.Value)
	}
	return values
}

func TestNamedTasksHaveTheirOwnFigures(t *testing.T) {
	s := snapshotOf(withNames())
	// The total, the three workers, and the external line if there is one.
	for name, want := range map[string][]float64{
		"/threads/time/cumulative@parse":         {6400, 6000, 400, 0},
		"/threads/time/average@parse":            {6400 / 116, 500, 100, 0},
		"/threads/time/average-phase@parse":      {6400 / 135, 300, 80, 0},
		"/threads/time/p50@parse":                {20, 20, 25, 0},
		"/threads/time/p90@parse":                {25, 20, 30, 0},
		"/threads/time/p99@parse":                {30, 20, 35, 0},
		"/threads/time/p99.9@parse":              {35, 20, 45, 0},
		"/threads/time/max@parse":                {45, 20, 45, 0},
		"/threads/count/cumulative@parse":        {116, 12, 4, 0, 100},
		"/threads/count/cumulative-phases@parse": {135, 20, 5, 0, 110},
		"/threads/count/cancelled@parse":         {8, 5, 1, 0, 2},
		"/threads/count/cumulative@fetch":        {7, 0, 0, 0, 7},
		"/threads/time/average@fetch":            {0, 0, 0, 0},
		`/threads/time/cumulative@a,\*`:          {900, 900, 0, 0},
		"/threads/time/cumulative":               {15000, 9000, 1000, 5000},
	} {
		assert.Equal(t, want, values(selected(t, s, name)), name)
		assert.Equal(t, want[0], value(t, s, name), name)
	}
}

func TestTaskNamesExpandInOrder(t *testing.T) {
	s := snapshotOf(withNames())
	tasks := at("/total/total", "/threads/count/cumulative@")
	assert.Equal(t, []string{tasks + `a\,\*`, tasks + "fetch", tasks + "parse"}, names(selected(t, s, tasks+"*")))
	assert.Equal(t, []string{tasks + "parse"}, names(selected(t, s, tasks+"p*", tasks+"parse")))
	assert.Len(t, selected(t, s, "/*{locality#0/total/total}@parse"), 11, "the types that take a task's name")
	assert.Empty(t, selected(t, s, "/locks/*@parse", "/threads/*@queue"), "locks and tasks share no names")
}

func TestATaskNameMayAppearLater(t *testing.T) {
	const name = "/threads/time/cumulative@prase"
	s := snapshotOf(withNames())
	assert.Empty(t, selected(t, s, name))
	_, err := s.Value(name)
	require.ErrorIs(t, err, counters.ErrUnknown)
	assert.ErrorContains(t, err, "the nearest is @parse")
}

func TestSinceKeepsANamesNewWork(t *testing.T) {
	earlier, later := withNames(), withNames()
	later.To += 1000
	earlier.Pools[0].Workers[0].Named = nil
	earlier.Pools[0].External.Named = nil
	earlier.Pools[0].Handoffs = 1
	s := snapshotOf(later).Since(snapshotOf(earlier))
	assert.Equal(t, 112.0, value(t, s, "/threads/count/cumulative@parse"))
	assert.Equal(t, float64(6000/112), value(t, s, "/threads/time/average@parse"))
	assert.Equal(t, 2.0, value(t, s, "/threads/count/spares"))
}

func TestWorkOnNoWorkerIsExternal(t *testing.T) {
	with, without := snapshotOf(withClasses(withNames())), snapshotOf(withClasses(twoPools()))
	added := map[string]float64{
		"/classes/count/cumulative":            207,
		"/threads/count/cumulative":            207,
		"/threads/count/cumulative-phases":     238,
		"/threads/count/inlined":               17,
		"/threads/count/cancelled":             9,
		"/threads/count/stolen-to-pending":     21,
		"/threads/count/stolen-from-pending":   13,
		"/threads/count/instantaneous/active":  2,
		"/threads/count/instantaneous/pending": 6,
		"/threads/count/instantaneous/all":     8,
		"/threadqueue/length":                  6,
	}
	for _, typ := range counters.Types() {
		if typ.Name == "/threads/count/spares" || typ.Name == "/threads/count/seen-blocked" || typ.Name == "/threads/bind/cpu" ||
			strings.HasPrefix(typ.Name, "/threads/time/average") { // a mean is over all tasks
			continue
		}
		gain := func(instance string) float64 {
			return value(t, with, at(instance, typ.Name)) - value(t, without, at(instance, typ.Name))
		}
		assert.Equal(t, added[typ.Name], gain("/total"), typ.Name)
		if strings.Contains(typ.Per, "external") {
			assert.Equal(t, added[typ.Name], gain("/external"), typ.Name)
			assert.Zero(t, gain("/pool#default"), typ.Name)
		}
	}
}

func TestSparesAreCountedByPool(t *testing.T) {
	const spares = "/threads/count/spares"
	assert.Equal(t, []float64{4, 3, 1}, values(selected(t, snapshotOf(withNames()), spares, at("/pool#*", spares))))
}

func TestReportShowsSparesBeforeTheTotal(t *testing.T) {
	assert.Contains(t, report(t, withNames()), `
/threads{locality#0/external/total}/count/cumulative,1,2.015078,[s],207
/threads{locality#0/total/total}/count/spares,1,2.015078,[s],4
/threads{locality#0/total/total}/count/cumulative,1,2.015078,[s],1247
`)
}
