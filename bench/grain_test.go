package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGrainNamesTheShortestTaskThatReachesEachMark(t *testing.T) {
	at := func(length string, ours, slow time.Duration) *result {
		return &result{
			benchCase: benchCase{Name: "grain/" + length},
			Workers:   []int{2},
			Rows:      []*row{took(serialName, 1, 1800), took("ours", 2, ours), took("slow", 2, slow)},
		}
	}
	sweep := []*result{at("10ns", 9000, 9000), at("1µs", 1800, 9000), at("1ms", 1000, 1500)}
	relate(sweep)
	text := formatGrain(sweep)
	words := strings.Join(strings.Fields(text), " ")
	assert.Contains(t, words, "ours 10.0% 50.0% 90.0% 1.00us 1000us")
	assert.Contains(t, words, "slow 10.0% 10.0% 60.0% 341us never")

	for _, tc := range []struct {
		figure  figure
		outcome outcome
	}{
		{grainOver(50, "ours", "slow"), holds},
		{grainOver(90, "ours", "slow"), holds},
		{grainOver(50, "slow", "ours"), missed},
		{grainOver(90, "slow", "slow"), missed},
		{grainOver(50, "ours", "slow", "absent"), notMeasured},
	} {
		verdicts := judge([]target{{"grain", "", tc.figure, under(1)}}, sweep)
		require.Len(t, verdicts, 1)
		assert.Equal(t, tc.outcome, verdicts[0].Outcome, tc.figure.reads)
	}
}

func TestGrainFindsAConstantOverheadBetweenLengths(t *testing.T) {
	const overhead = 70 * time.Nanosecond
	var sweep []*result
	for _, length := range []time.Duration{10, 100, 1000} {
		sweep = append(sweep, &result{
			benchCase: benchCase{Name: "grain/" + length.String()},
			Rows:      []*row{took(serialName, 1, length), took("ours", 1, length+overhead)},
		})
	}
	assert.InDelta(t, 70, shortestReaching(sweep, "ours", 1, 50), 1e-6)
	assert.InDelta(t, 630, shortestReaching(sweep, "ours", 1, 90), 1e-6)
}
