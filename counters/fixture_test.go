package counters_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/hist"
	"github.com/spindle/spindle/internal/reading"
)

type waits = map[reading.WorkerID]int64

var (
	worker0 = reading.WorkerID{Index: 0}
	worker1 = reading.WorkerID{Index: 1}
)

func snapshotOf(p *reading.Process) *counters.Snapshot { return (*counters.Snapshot)(reading.Seal(p)) }

// durations returns a histogram with the given count of each duration. The
// tests keep them small enough for a bucket each.
func durations(precision hist.Precision, counts map[int64]int64) hist.Counts {
	recorder := hist.Recorder{Precision: precision}
	for nanos, n := range counts {
		recorder.Record(nanos, n)
	}
	return recorder.Counts()
}

// twoWorkers returns a reading in which no two figures agree by chance.
func twoWorkers() *reading.Process {
	return &reading.Process{
		Origin: 500_000_000, From: 2_515_068_000, To: 2_515_078_000,
		Pools: []reading.Pool{{Name: "default", Queued: 40, Suspended: 9, Workers: []reading.Worker{
			{
				Times:      reading.Times{Task: 9000, Scheduling: 100, Locks: 300, NoWork: 600, Spinning: 250},
				IdleCaused: map[string]int64{"queue": 200, "cache": 100},
				Durations:  durations(hist.Fine, map[int64]int64{10: 600, 20: 350}),
				Tasks:      30, Phases: 45, StolenTo: 2, StolenFrom: 5, Wakeups: 3,
				Queued: 7, Active: true, CPU: 4, CPUUser: 9100, CPUSystem: 70,
			},
			{
				Times:      reading.Times{Task: 1000, Scheduling: 50, Locks: 2000, NoWork: 1950, Spinning: 400},
				IdleCaused: map[string]int64{"queue": 2000},
				Durations:  durations(hist.Fine, map[int64]int64{30: 45, 40: 4, 50: 1}),
				Tasks:      10, Phases: 15, StolenTo: 6, StolenFrom: 1, Wakeups: 8,
				Queued: 1, CPU: 6, CPUUser: 1200, CPUSystem: 30,
			},
		}}},
		Locks: []reading.Lock{
			{
				Name: "cache", Wait: waits{worker0: 150}, HottestWait: 90,
				WaitTimes: durations(hist.Coarse, map[int64]int64{25: 6}),
				Contended: 6, Hold: 1000, Acquired: 20, Instances: 3,
			},
			{
				Name: "queue", Wait: waits{worker0: 700, worker1: 3000, reading.External: 11, {Pool: 5}: 22}, HottestWait: 3733,
				WaitTimes: durations(hist.Coarse, map[int64]int64{5: 90, 15: 9, 30: 1}),
				Contended: 100, Waiters: 2, Hold: 7500, Acquired: 400, Instances: 1,
			},
		},
		Waits: []reading.Lock{{
			Name: "done", Wait: waits{worker1: 8000, reading.External: 500},
			WaitTimes: durations(hist.Coarse, map[int64]int64{7: 150, 17: 49, 27: 1}),
			Contended: 200, Waiters: 7,
		}},
	}
}

// twoPools returns twoWorkers beside a second runtime of one worker.
func twoPools() *reading.Process {
	p := twoWorkers()
	p.Pools = append(p.Pools, reading.Pool{ID: 5, Name: "runtime-6", Queued: 3, Suspended: 1, Workers: []reading.Worker{
		{Times: reading.Times{Task: 5000}, Tasks: 1000, Phases: 1001, Active: true},
	}})
	return p
}

func value(t *testing.T, s *counters.Snapshot, name string) float64 {
	t.Helper()
	v, err := s.Value(name)
	require.NoError(t, err)
	return v
}

func selected(t *testing.T, s *counters.Snapshot, patterns ...string) []counters.Sample {
	t.Helper()
	samples, err := s.Select(patterns...)
	require.NoError(t, err)
	return samples
}

func names(samples []counters.Sample) []string {
	var names []string
	for _, s := range samples {
		names = append(names, s.Name)
	}
	return names
}

// at puts an instance of this locality into a name.
func at(instance, name string) string {
	object, rest, _ := strings.Cut(name[1:], "/")
	return "/" + object + "{locality#0" + instance + "}/" + rest
}
