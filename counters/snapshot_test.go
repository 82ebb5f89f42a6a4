package counters_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
)

// busyThenIdle returns the readings of a worker that is busy for 200 ns and
// then idle for 200 ns.
func busyThenIdle() (busy, idle *reading.Process) {
	read := func(now int64, worker reading.Worker, lock reading.Lock) *reading.Process {
		return &reading.Process{
			Origin: 1000, From: 1000, To: now,
			Pools: []reading.Pool{{Name: "default", Workers: []reading.Worker{worker}}},
			Locks: []reading.Lock{lock},
		}
	}
	busy = read(1200, reading.Worker{Times: reading.Times{Task: 200}, Tasks: 5, Queued: 9},
		reading.Lock{Name: "a", Hold: 180, Wait: reading.WaitsOf(waits{worker0: 30}), Instances: 1})
	idle = read(1400, reading.Worker{Times: reading.Times{Task: 200, NoWork: 200}, Tasks: 6, Queued: 2},
		reading.Lock{Name: "a", Hold: 200, Wait: reading.WaitsOf(waits{worker0: 70}), Instances: 1})
	return busy, idle
}

func TestSinceMeasuresOnePhaseInEitherOrder(t *testing.T) {
	first, second := busyThenIdle()
	busy, idle := snapshotOf(first), snapshotOf(second)
	for _, phase := range []*counters.Snapshot{idle.Since(busy), busy.Since(idle), idle.Since(busy).Since(busy)} {
		for name, want := range map[string]float64{
			"/threads/idle-rate":        10000,
			"/threads/count/cumulative": 1,
			"/threadqueue/length":       2,
			"/locks/time/wait@a":        40,
			"/locks/utilization@a":      1000,
			"/runtime/uptime":           400e-9,
		} {
			assert.Equal(t, want, value(t, phase, name), name)
		}
	}
	assert.Zero(t, value(t, busy, "/threads/idle-rate"), "Since changes neither snapshot")
	assert.Equal(t, 5000.0, value(t, idle, "/threads/idle-rate"), "Since changes neither snapshot")
	assert.Zero(t, value(t, idle.Since(idle), "/threads/count/cumulative"))
}

func TestSinceBeforeTheStartIsEverything(t *testing.T) {
	previousRuntime, idle := busyThenIdle()
	previousRuntime.Origin, previousRuntime.From, previousRuntime.To = 100, 100, 300
	for _, earlier := range []*counters.Snapshot{nil, {}, snapshotOf(previousRuntime)} {
		assert.Equal(t, 6.0, value(t, snapshotOf(idle).Since(earlier), "/threads/count/cumulative"))
	}
}

func TestSinceOfUnrelatedSnapshotsHasNoFigures(t *testing.T) {
	wholeProcess, idle := busyThenIdle()
	wholeProcess.Origin, wholeProcess.From = 0, 0
	mixed := snapshotOf(idle).Since(snapshotOf(wholeProcess))
	for _, s := range []*counters.Snapshot{mixed, snapshotOf(idle).Since(mixed)} {
		_, err := s.Value("/locks/time/wait")
		assert.ErrorIs(t, err, counters.ErrUnavailable)
		assert.ErrorContains(t, err, "unrelated snapshots")
		_, err = s.WriteTo(io.Discard)
		assert.ErrorIs(t, err, counters.ErrUnavailable)
	}
}

func TestLineFormat(t *testing.T) {
	p := twoWorkers()
	p.Pools[0].Workers[0].Tasks = 1<<53 + 1
	p.Locks[0].Name = "a,b"
	s := snapshotOf(p)
	for name, want := range map[string]string{
		"/threads{locality#0/total/total}/idle-rate":        "/threads{locality#0/total/total}/idle-rate,1,2.015078,[s],3333,[0.01%]",
		"/threads{locality#0/total/total}/count/cumulative": "/threads{locality#0/total/total}/count/cumulative,1,2.015078,[s],9007199254741003",
		"/runtime/uptime":      "/runtime{locality#0/total}/uptime,1,2.015078,[s],2.015078,[s]",
		"/locks/time/hold@a,b": `"/locks{locality#0/total}/time/hold@a\,b",1,2.015078,[s],1000,[ns]`,
	} {
		assert.Equal(t, want, selected(t, s, name)[0].String())
	}
	assert.Equal(t, `"a""b",1,0.000000,[s],1234567`, counters.Sample{Name: `a"b`, Value: 1234567}.String())
}
