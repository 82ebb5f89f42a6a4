package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheWinnerOfTheHeatsMeetsTheDefaultsInFreshRounds(t *testing.T) {
	for _, on := range []condition{plain, underQuota, inPair} {
		t.Run(on.workload, func(t *testing.T) {
			status, stdout, stderr := bench("-json -workloads " + on.workload)
			require.Zero(t, status, stderr)
			var report record
			require.NoError(t, json.Unmarshal([]byte(stdout), &report))
			rows := report.Cases[0].Rows
			if rows[0].Status == cannotRun {
				t.Skip(rows[0].Reason)
			}
			assert.Empty(t, rows[0].Settings)
			assert.Contains(t, on.grid(), rows[1].Settings)
			assert.Len(t, rows[1].Samples, len(rows[0].Samples))
			assert.True(t, slices.ContainsFunc(report.Targets, func(v verdict) bool { return v.Case == on.workload+"/tree" && v.Value != nil }))
		})
	}
}

func TestARowsSettingsReachTheRuntimeOfBothCopies(t *testing.T) {
	cfg, err := parseFlags(strings.Fields(tiny), nil)
	require.NoError(t, err)
	for on, want := range map[condition]string{plain: "SPINDLE_THREADS", inPair: "the second copy"} {
		r := plan(on.workload, on.cases(&cfg.sizes)[0], cfg).Rows[0]
		r.Settings = "--threads=none"
		_, err := r.launch(t.Context(), cfg.timeout)
		assert.ErrorContains(t, err, want)
	}
}

func TestEveryTunableWorkloadHasACase(t *testing.T) {
	cfg, err := parseFlags(nil, nil)
	require.NoError(t, err)
	var names []string
	for _, c := range tunable(&cfg.sizes) {
		name, _, _ := strings.Cut(c.Name, "/")
		names = append(names, name)
	}
	assert.Equal(t, tunableWorkloads, slices.Compact(names))
}
