package main

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/bench/internal/work"
)

func took(name string, workers int, wall time.Duration) *row {
	return &row{
		Contender: name, Workers: workers, Status: healthy,
		Samples: []sample{{Run: stretch{Wall: wall}}}, who: &contender{copies: name == copiesName},
	}
}

func TestTargetArithmetic(t *testing.T) {
	base := &result{benchCase: benchCase{Name: "base"}, Rows: []*row{took("ours", 2, 50)}}
	c := benchCase{Name: "w/case", Base: "base", Job: work.Job{FreeSteps: 1, HeldSteps: 3}}
	results := []*result{base, {benchCase: c, Workers: []int{2}, Rows: []*row{
		took("ours", 1, 160), took("ours", 2, 100), took("quick", 2, 80), took("slow", 2, 1000),
		took(copiesName, 1, 100), took(copiesName, 2, 125), took(serialName, 1, 64),
	}}}
	relate(results)
	for name, tc := range map[string]struct {
		figure  figure
		bound   bound
		value   *float64
		outcome outcome
	}{
		"the best rival counts":   {timeOver("ours", "slow", "quick"), atMost(1), new(1.25), missed},
		"on the bound":            {timeOver("slow", "ours"), atLeast(10), new(10.0), holds},
		"on a strict bound":       {timeOverOneWorker("ours"), under(0.625), new(0.625), missed},
		"copies count as runs":    {shareOfSpeedUp("ours"), atLeast(0.9), new(1.0), holds},
		"over the base case":      {overBase("ours", (*row).nanoseconds), atMost(1.5), new(2.0), missed},
		"the held share binds":    {timeOverLockBound("ours"), atMost(1.1), new(100.0 / 48), missed},
		"a speed-up":              {speedUp("ours"), atLeast(1.8), new(1.6), missed},
		"only shown":              {timeOver("ours", "slow"), onlyShown, new(0.1), shown},
		"only on one worker":      {timeOver("ours", "slow").on(oneWorker), atMost(1), nil, notMeasured},
		"over nothing":            {figureOver("ours", "slow", (*row).keptMegabytes), atMost(1), nil, notMeasured},
		"an absent rival":         {timeOver("ours", "slow", "absent"), atMost(1), nil, notMeasured},
		"memory that is not told": {figureOf("ours", (*row).peakMegabytes), under(20), nil, notMeasured},
		"no published tree":       {publishedCounts("ours"), atLeast(1), nil, notMeasured},
	} {
		t.Run(name, func(t *testing.T) {
			verdicts := judge([]target{{"w", name, tc.figure, tc.bound}}, results)
			require.Len(t, verdicts, 1)
			assert.Equal(t, tc.value, verdicts[0].Value)
			assert.Equal(t, tc.outcome, verdicts[0].Outcome)
		})
	}
}

func TestATargetWhoseWorkloadDidNotRunIsStillListed(t *testing.T) {
	verdicts := judge(targets, nil)
	require.Len(t, verdicts, len(targets))
	for _, v := range verdicts {
		assert.Equal(t, notMeasured, v.Outcome, v.Claim)
	}
}

func TestOnlyASlowPeerFarFromItsMarginStopsEarly(t *testing.T) {
	r := &result{benchCase: benchCase{Name: "chain"}, Workers: []int{1}}
	walls := map[string]time.Duration{spindleName: 900, goroutinesName: 1000, "errgroup": 1100, "conc": 2000, "ants": 5000, "pond": 5000}
	for name, wall := range walls {
		row := took(name, 1, wall)
		row.Samples, row.spent = slices.Repeat(row.Samples, targetRounds), time.Minute
		r.Rows = append(r.Rows, row)
	}
	r.restore()
	r.find("ants", 1).spent = time.Millisecond
	for name := range walls {
		assert.Equal(t, name == "conc" || name == "pond", r.find(name, 1).settled(), name)
		assert.Equal(t, walls[name], r.find(name, 1).Samples[0].Run.Wall)
	}
}

func TestMarkdownPutsWorkerCountsSideBySide(t *testing.T) {
	text := formatMarkdown([]verdict{
		{"a|b", 1, "time", "<= 1", new(0.5), holds}, {"a|b", 2, "time", "<= 1", new(2.0), missed},
		{"c", 0, "time", "< 1", nil, notMeasured},
	})
	assert.Contains(t, text, "| a\\|b | time | ≤ 1 | 1; 2 | 0.500; **2.00, missed** |\n| c | time | &lt; 1 | - | not measured |\n")
}
