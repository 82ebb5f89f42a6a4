package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters/explain"
)

const (
	calls, served, room = "/network/time/calls", "/network/time/served", "/network/time/room"
	collectives, rounds = "/network/time/collectives", "/network/count/collectives"
	localities          = "/network/count/localities"
)

// working is a locality whose two workers have tasks for a share of a second.
func working(share float64) run {
	return healthy.computing(share * 1990 * ms).with(run{noWork: (1 - share) * 1990 * ms, calls: 0, served: 0, room: 0, collectives: 0, rounds: 0})
}

func jobOf(members ...run) (in explain.Input) {
	for locality, r := range members {
		for _, s := range r.input().Samples {
			s.Name = strings.Replace(s.Name, "locality#0", fmt.Sprint("locality#", locality), 1)
			in.Samples = append(in.Samples, s)
		}
	}
	return in
}

func TestCausesOfAJob(t *testing.T) {
	chatty := working(0.3).with(run{collectives: 690 * ms, rounds: 5000})
	inTurn := working(0.5).with(run{collectives: 490 * ms, rounds: 4})
	fetching := working(0.4).with(run{"/waits/time/wait@window reply": 590 * ms})
	contended := healthy.computing(1000 * ms).with(run{lockIdle: 960 * ms, "/locks/time/idle-caused@queue": 960 * ms})
	for name, c := range map[string]struct {
		job        []run
		want, says string
		share      float64
	}{
		"even work":                       {[]run{working(0.97), working(0.95), working(0.96)}, "healthy", "6 workers on 3 localities", 0},
		"waits that other work hides":     {[]run{working(0.97).with(run{calls: 9000 * ms, room: 900 * ms}), working(0.97)}, "healthy", "", 0},
		"one has most of the work":        {[]run{working(0.2), working(1), working(0.3)}, "imbalance", "most of it on locality#1", 0.5},
		"the others wait at a barrier":    {[]run{working(1), working(0.5).with(run{collectives: 500 * ms, rounds: 900})}, "imbalance", "locality#1 for 50%", 0.25},
		"the slow one changes":            {[]run{inTurn, inTurn}, "imbalance", "not at the same time", 0.49},
		"small calls, one at a time":      {[]run{working(0.1).with(run{calls: 900 * ms, served: 100 * ms}), working(0.1)}, "network", "Async", 0.8},
		"many small collectives":          {[]run{chatty, chatty}, "network", "10000 times", 0.69},
		"senders that wait for room":      {[]run{working(0.4).with(run{room: 500 * ms}), working(0.4)}, "network", "cannot keep up", 0.5},
		"round trips to a window":         {[]run{fetching, fetching}, "network", "each flush", 0.59},
		"calls that wait for remote work": {[]run{working(0.5).with(run{calls: 500 * ms, served: 499 * ms}), working(0.5)}, "serial", "in turn", 0.5},
		"a lock, whose idlers had work":   {[]run{working(0.985), contended}, "lock", `the lock "queue"`, 0.24},
		"a neighbour beside one locality": {[]run{working(0.98), working(0.98).with(run{cpu: 1000 * ms, processCPU: 1000 * ms, delay: 960 * ms})}, "other-process", "locality#1 has 100% of it", 0.24},
	} {
		report := checked(t, explain.Runs(jobOf(c.job...)))
		require.Equal(t, c.want, answer(report), "%s\n%s", name, report)
		assert.Regexp(t, c.says, report.String(), name)
		assert.Equal(t, len(c.job), report.Runs[0].Localities)
		if c.share > 0 {
			assert.InDelta(t, c.share, report.Runs[0].Causes[0].Share, 0.02, name)
		}
	}
}

func TestAPartOfAJobIsSaidToBeOne(t *testing.T) {
	member := working(0.97).with(run{localities: 3})
	assert.Empty(t, checked(t, explain.Runs(jobOf(member, member, member))).Notes)
	assert.Contains(t, checked(t, explain.Runs(jobOf(member, nil, member))).String(), "cover 2 of the job's 3 localities")
	assert.Contains(t, checked(t, explain.Runs(jobOf(nil, nil, member))).String(), "cover 1 of the job's 3 localities")
}

func TestAJobIsComparedWithOneProcess(t *testing.T) {
	half := working(0.98).with(run{overall: 1000 * ms, noWork: 15 * ms}).computing(975 * ms)
	report := checked(t, explain.Runs(working(0.98).input(), jobOf(half, half)))
	require.Equal(t, "healthy", answer(report), report)
	assert.InDelta(t, 4, report.Runs[1].SpeedUp, 1e-9)
}
