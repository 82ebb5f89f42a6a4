package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func took(name string, workers int, wall time.Duration) *row {
	return &row{
		Contender: name, Workers: workers, Status: healthy,
		Samples: []sample{{Run: stretch{Wall: wall}}}, who: &contender{copies: name == copiesName},
	}
}

func TestTargetArithmetic(t *testing.T) {
	first := &result{Rows: []*row{took("ours", 2, 50)}}
	results := []*result{{benchCase: benchCase{Name: "w/case"}, first: first, Rows: []*row{
		took("ours", 1, 160), took("ours", 2, 100), took("quick", 2, 80), took("slow", 2, 1000),
		took(copiesName, 1, 100), took(copiesName, 2, 125),
	}}}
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
		"over the first case":     {timeOverFirstCase("ours"), atMost(1.5), new(2.0), missed},
		"only on one worker":      {timeOver("ours", "slow").on(oneWorker), atMost(1), nil, notMeasured},
		"over nothing":            {figureOver("ours", "slow", (*row).keptMegabytes), atMost(1), nil, notMeasured},
		"an absent rival":         {timeOver("ours", "slow", "absent"), atMost(1), nil, notMeasured},
		"memory that is not told": {figureOf("ours", (*row).peakMegabytes), under(20), nil, notMeasured},
		"no published tree":       {publishedCounts("ours"), atLeast(1), nil, notMeasured},
	} {
		t.Run(name, func(t *testing.T) {
			verdicts := judge([]target{{"w", name, tc.figure, tc.bound}}, results, []int{2})
			require.Len(t, verdicts, 1)
			assert.Equal(t, tc.value, verdicts[0].Value)
			assert.Equal(t, tc.outcome, verdicts[0].Outcome)
		})
	}
}

func TestATargetWhoseWorkloadDidNotRunIsStillListed(t *testing.T) {
	verdicts := judge(targets, nil, []int{1, 2})
	require.Len(t, verdicts, len(targets))
	for _, v := range verdicts {
		assert.Equal(t, notMeasured, v.Outcome, v.Claim)
	}
}
