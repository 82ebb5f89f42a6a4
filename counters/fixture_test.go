package counters_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

type waits = map[reading.WorkerID]int64

var (
	worker0 = reading.WorkerID{Index: 0}
	worker1 = reading.WorkerID{Index: 1}
)

func snapshotOf(p *reading.Process) *counters.Snapshot { return reading.Seal[counters.Snapshot](p) }

// durations returns a histogram with the given count of each duration. The
// tests keep them small enough for a bucket each.
func durations(precision hist.Precision, counts map[int64]int64) hist.Counts {
	recorder := hist.Recorder{Precision: precision}
	for nanos, n := range counts {
		recorder.Record(nanos, n)
	}
	return recorder.Counts()
}

// system returns figures of the process that are each 100 more than their number.
func system() *reading.System {
	var s reading.System
	for f := range reading.CPUQuota + 1 {
		s.Set(f, 100+int64(f), nil)
	}
	return &s
}

// twoWorkers returns a reading in which no two figures agree by chance.
func twoWorkers() *reading.Process {
	return &reading.Process{
		Origin: 500_000_000, From: 2_515_068_000, To: 2_515_078_000, System: system(),
		Localities: 1, Network: &reading.Network{
			Sent:     reading.Flow{Parcels: 301, ParcelBytes: 302, Messages: 303, MessageBytes: 304, TransferTime: 305, CodecTime: 306, Queued: 307},
			Received: reading.Flow{Parcels: 311, ParcelBytes: 312, Messages: 313, MessageBytes: 314, TransferTime: 315, CodecTime: 316, Queued: 317},
			Calls:    reading.NetworkWait{Count: 321, Time: 322}, Room: reading.NetworkWait{Count: 323, Time: 324},
			Collectives: reading.NetworkWait{Count: 325, Time: 326}, Served: reading.NetworkWait{Count: 328, Time: 329}, Refused: 327,
		},
		Pools: []reading.Pool{{Name: "default", Queued: 40, Suspended: 9, Span: &reading.Span{Work: 9000, Length: 1200, ByName: map[string]int64{"a": 700, "b": 500}}, Workers: []reading.Worker{
			{
				Times:      reading.Times{Task: 9000, Scheduling: 100, Locks: 300, NoWork: 600, Spinning: 250},
				IdleCaused: []int64{200, 100},
				Durations:  durations(hist.Fine, map[int64]int64{10: 600, 20: 350}),
				Tasks:      30, Phases: 45, StolenTo: 2, StolenFrom: 5, Wakeups: 3, Inlined: 500, Cancelled: 12,
				Queued: 7, Active: true, CPU: 4, CPUUser: 9100, CPUSystem: 70,
				QueueWait: 900, Dequeued: 3, IdleTail: 30, Misses: 14, Switches: 19, CPUDelay: 77,
			},
			{
				Times:      reading.Times{Task: 1000, Scheduling: 50, Locks: 2000, NoWork: 1950, Spinning: 400},
				IdleCaused: []int64{2000},
				Durations:  durations(hist.Fine, map[int64]int64{30: 45, 40: 4, 50: 1}),
				Tasks:      10, Phases: 15, StolenTo: 6, StolenFrom: 1, Wakeups: 8, Inlined: 70, Cancelled: 4,
				Queued: 1, CPU: 6, CPUUser: 1200, CPUSystem: 30,
				QueueWait: 100, Dequeued: 2, IdleTail: 900, Misses: 13, Switches: 23, CPUDelay: 88,
			},
		}}},
		Locks: []reading.Lock{
			{
				Name: "cache", Number: 1, Wait: reading.WaitsOf(waits{worker0: 150}), HottestWait: 90,
				WaitTimes: durations(hist.Coarse, map[int64]int64{25: 6}),
				Contended: 6, Hold: 1000, Acquired: 20, Instances: 3,
			},
			{
				Name: "queue", Wait: reading.WaitsOf(waits{worker0: 700, worker1: 3000, reading.External: 11, {Pool: 5}: 22}), HottestWait: 3733,
				WaitTimes: durations(hist.Coarse, map[int64]int64{5: 90, 15: 9, 30: 1}),
				Contended: 100, Waiters: 2, Hold: 7500, Acquired: 400, Instances: 1,
			},
		},
		Waits: []reading.Lock{{
			Name: "done", Wait: reading.WaitsOf(waits{worker1: 8000, reading.External: 500}),
			WaitTimes: durations(hist.Coarse, map[int64]int64{7: 150, 17: 49, 27: 1}),
			Contended: 200, Waiters: 7,
		}},
	}
}

// withClasses puts part of the first pool's work into a class.
func withClasses(p *reading.Process) *reading.Process {
	pool := &p.Pools[0]
	pool.Classes = []reading.ClassState{{Name: "default", Queued: 31, Workers: 1, Limit: 5}, {Name: "bulk", Queued: 17, Workers: 2, Limit: 4}}
	pool.HeldBack = map[string]int64{"bulk": 640}
	pool.Workers[0].Classes = map[string]reading.Class{
		"default": {Task: 2000, Tasks: 19, QueueWait: 100, Dequeued: 1},
		"bulk":    {Task: 7000, Tasks: 11, QueueWait: 800, Dequeued: 2},
	}
	pool.Workers[1].Classes = map[string]reading.Class{"default": {Task: 1000, Tasks: 10, QueueWait: 100, Dequeued: 2}}
	return p
}

// twoPools returns twoWorkers beside a second runtime of one worker.
func twoPools() *reading.Process {
	p := twoWorkers()
	p.Pools = append(p.Pools, reading.Pool{ID: 5, Name: "runtime-6", Span: new(reading.Span), Queued: 3, Suspended: 1, Workers: []reading.Worker{
		{Times: reading.Times{Task: 5000}, Tasks: 1000, Phases: 1001, Active: true},
	}})
	return p
}

// withNames returns twoPools with some of its tasks named, and with spare
// workers in both pools.
func withNames() *reading.Process {
	p := twoPools()
	first, second := &p.Pools[0], &p.Pools[1]
	first.Workers[0].Named = map[string]reading.Named{
		"parse": {Task: 6000, Tasks: 12, Phases: 20, Cancelled: 5, Durations: durations(hist.Fine, map[int64]int64{20: 800})},
		"a,*":   {Task: 900, Tasks: 3, Phases: 3},
	}
	first.Workers[1].Named = map[string]reading.Named{
		"parse": {Task: 400, Tasks: 4, Phases: 5, Cancelled: 1, Durations: durations(hist.Fine, map[int64]int64{25: 150, 30: 45, 35: 4, 45: 1})},
	}
	first.Handoffs, first.ExternalActive = 3, 2
	first.External = reading.Worker{
		Tasks: 200, Phases: 230, Inlined: 17, Cancelled: 9, StolenTo: 21, StolenFrom: 13, Queued: 6,
		Named: map[string]reading.Named{"parse": {Tasks: 100, Phases: 110, Cancelled: 2}},
	}
	second.Handoffs = 1
	second.External = reading.Worker{Tasks: 7, Phases: 8, Named: map[string]reading.Named{"fetch": {Tasks: 7, Phases: 8}}}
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
