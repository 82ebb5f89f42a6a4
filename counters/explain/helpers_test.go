package explain_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
)

const ms = 1e6

// A run is counters by name, without the braces of the total.
type run map[string]float64

const (
	workers    = "/scheduler/count/workers"
	overall    = "/threads/time/overall"
	task       = "/threads/time/cumulative"
	scheduling = "/threads/time/overhead/scheduling"
	lockIdle   = "/threads/time/overhead/locks"
	noWork     = "/threads/time/overhead/no-work"
	cpu        = "/threads/time/cpu-user"
	delay      = "/threads/time/run-queue-delay"
	tasks      = "/threads/count/cumulative"
	longest    = "/threads/time/max"
	processCPU = "/runtime/time/cpu-user"
	outside    = "/runtime/time/cpu-outside-workers"
	cpus       = "/runtime/count/cpus"
	maxProcs   = "/runtime/count/gomaxprocs"
	waits      = "/runtime/count/voluntary-switches"
	preempted  = "/runtime/count/involuntary-switches"
	stolen     = "/runtime/time/stolen"
	seen       = "/threads/count/seen-blocked"
	switches   = "/threads/count/context-switches"
	tail0      = "/threads{locality#0/pool#default/worker-thread#0}/time/idle-tail"
	tail1      = "/threads{locality#0/pool#default/worker-thread#1}/time/idle-tail"
)

// healthy is a second on two pinned workers.
var healthy = run{
	workers: 2, overall: 2000 * ms, task: 1960 * ms, scheduling: 10 * ms, lockIdle: 0, noWork: 30 * ms, tasks: 20000, longest: ms,
	cpu: 1950 * ms, "/threads/time/cpu-system": 0, delay: 10 * ms, processCPU: 1955 * ms, "/runtime/time/cpu-system": 0, outside: 5 * ms,
	cpus: 2, maxProcs: 2, waits: 200, preempted: 100, tail0: 0, tail1: 0,
}

func (r run) with(changes run) run {
	r = maps.Clone(r)
	maps.Copy(r, changes)
	return r
}

// computing sets the time in tasks, all of it on a CPU.
func (r run) computing(nanos float64) run {
	return r.with(run{task: nanos, cpu: nanos + r[scheduling], processCPU: nanos + r[scheduling]})
}

func (r run) without(names ...string) run {
	r = maps.Clone(r)
	for _, name := range names {
		delete(r, name)
	}
	return r
}

func (r run) unpinned() run { return r.without(cpu, delay, outside, "/threads/time/cpu-system") }

func (r run) input() (in explain.Input) {
	for name, value := range r {
		if object, rest, _ := strings.Cut(name[1:], "/"); !strings.Contains(object, "{") {
			name = fmt.Sprintf("/%s{locality#0/total/total}/%s", object, rest)
		}
		in.Samples = append(in.Samples, counters.Sample{Name: name, Value: value})
	}
	return in
}

func explained(t *testing.T, runs ...run) *explain.Report {
	t.Helper()
	var inputs []explain.Input
	for _, r := range runs {
		inputs = append(inputs, r.input())
	}
	return checked(t, explain.Runs(inputs...))
}

func explainedFiles(t *testing.T, paths ...string) *explain.Report {
	t.Helper()
	var inputs []explain.Input
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		log, err := logs.Read(strings.NewReader(string(text)))
		require.NoError(t, err)
		for _, r := range log.Runs {
			inputs = append(inputs, explain.FromLog(path, r))
		}
	}
	return checked(t, explain.Runs(inputs...))
}

// checked holds a report to what every one promises.
func checked(t *testing.T, report *explain.Report) *explain.Report {
	t.Helper()
	for _, r := range report.Runs {
		total := 0.0
		for i, part := range r.Split {
			require.GreaterOrEqual(t, part.Time, 0.0)
			require.Equal(t, i == 0, part.Kind == explain.Useful)
			require.True(t, i < 2 || part.Time <= r.Split[i-1].Time, "worst first")
			total += part.Time
		}
		require.InDelta(t, float64(r.Workers)*r.Wall, total, 1e-7+total*1e-9)
		require.Equal(t, r.Verdict.Outcome == explain.Explained, r.Verdict.Cause != "")
		require.True(t, r.Verdict.Outcome != explain.Healthy || len(report.Runs) > 1, "one run cannot show health")
		require.True(t, r.Verdict.Outcome != explain.Healthy && r.Verdict.Outcome != explain.NoLossSeen || len(r.Causes) == 0)
	}
	require.True(t, report.Verdict.Outcome != explain.CannotDecide || len(report.Verdict.Next) > 0)
	_, err := json.Marshal(report)
	require.NoError(t, err)
	require.NotRegexp(t, `NaN|Inf\b|%!|[\x00-\x09\x0b-\x1f\x{202e}]`, report.String())
	return report
}

func answer(report *explain.Report) string {
	if report.Verdict.Outcome == explain.Explained {
		return string(report.Verdict.Cause)
	}
	if report.Verdict.Outcome == explain.NoLossSeen { // which checked holds apart from health
		return string(explain.Healthy)
	}
	return string(report.Verdict.Outcome)
}
