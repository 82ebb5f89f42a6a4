package logs_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters/logs"
)

func TestHPXOutput(t *testing.T) {
	for name, want := range map[string]struct {
		format   logs.Format
		readings int
		final    []float64
		resets   logs.Resets
	}{
		"hpx19-at-startup":          {logs.Normal, 2, []float64{2056}, logs.NoResetSeen},
		"hpx19-counter-types":       {logs.Normal, 1, []float64{2070, 0.0518368, 2, 0.0175249}, logs.NotReset},
		"hpx19-format-csv-interval": {logs.CSV, 5, []float64{2080, 0.178664}, logs.NoResetSeen},
		"hpx19-format-csv-short":    {logs.CSVShort, 1, []float64{2058, 0.0569669}, logs.NotReset},
		"hpx19-interval":            {logs.Normal, 5, []float64{2080, 0.187852}, logs.NoResetSeen},
		"hpx19-numbers":             {logs.Normal, 1, []float64{0, 999999, 1e6, 1234570, 1907690000, -42, 100000, 1e7, 0}, logs.NotReset},
		"hpx19-reset-interval":      {logs.Normal, 5, []float64{4 + 2051 + 4 + 4 + 10}, logs.ResetsAddedUp},
		"hpx19-statistics":          {logs.Normal, 1, []float64{956, 2022, 0, 891, 713, 865, 457, 219, 662}, logs.NotReset},
		"hpx19-total":               {logs.Normal, 1, []float64{2061, 810, 1251}, logs.NotReset},
		"slowdown-1":                {logs.Normal, 1, []float64{127704, 14938, 1907690000, 103483000, 103483000, 514}, logs.NotReset},
	} {
		t.Run(name, func(t *testing.T) {
			log := hpxLog(t, name)
			assert.Empty(t, log.Problems)
			require.Len(t, log.Runs, 1)
			assert.Equal(t, want.format, log.Runs[0].Format)
			assert.Len(t, log.Runs[0].Readings, want.readings)
			final, resets := log.Runs[0].Final()
			assert.Equal(t, want.final, valuesOf(final))
			assert.Equal(t, want.resets, resets)
		})
	}
	assert.Equal(t, []int64{0, 1000, 4, 1234567, 20, 3, 0}, hpxLog(t, "hpx19-numbers").Runs[0].Readings[0].Figures[8].Array)
	assert.Equal(t, "startup", hpxLog(t, "hpx19-at-startup").Runs[0].Readings[0].Caption)
}

func TestTheMailHoldsThreeRuns(t *testing.T) {
	mail := hpxLog(t, "slowdown-as-mailed")
	assert.Equal(t, slices.Concat(samples(hpxLog(t, "slowdown-1")), samples(hpxLog(t, "slowdown-2")), samples(hpxLog(t, "slowdown-8"))), samples(mail))
	assert.Equal(t, "--hpx:threads 8:", mail.Runs[2].Readings[0].Caption)
	var lines []int
	for _, p := range mail.Problems {
		assert.Equal(t, logs.Repaired, p.Kind)
		lines = append(lines, p.Line)
	}
	assert.Equal(t, []int{5, 7, 9, 17, 19, 21, 23, 31, 33, 35, 37, 39, 41, 43, 45, 47, 49}, lines)
}
