package measure

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/measure/reading"
)

func readRow(r *Row, now int64) (lock reading.Lock) {
	r.read(&lock, now)
	return lock
}

func TestWaitsAgreeWithAListOfThem(t *testing.T) {
	type open struct {
		Wait
		on       reading.WorkerID
		instance int
	}
	workers := []reading.WorkerID{reading.External, {Index: 0}, {Index: 17}, {Pool: 3}}
	rapid.Check(t, func(t *rapid.T) {
		var (
			row                 Row
			owner               = new([4]int)
			meters              = []*Meter{Attach(&row, owner), Attach(&row, owner), Attach(&row, owner)}
			waiting             []open
			byWorker            = map[reading.WorkerID]int64{}
			byInstance, atMark  [3]int64
			now, ended, longest int64
			mark                = reading.Process{Locks: []reading.Lock{{}}}
		)
		defer runtime.KeepAlive(owner)
		t.Repeat(map[string]func(*rapid.T){
			"time passes": func(t *rapid.T) {
				step := rapid.OneOf(rapid.Int64Range(0, 100), rapid.Int64Range(0, 1e12)).Draw(t, "step")
				now += step
				for _, w := range waiting {
					byWorker[w.on] += step
					byInstance[w.instance] += step
				}
			},
			"begin": func(t *rapid.T) {
				on, instance := rapid.SampledFrom(workers).Draw(t, "on"), rapid.IntRange(0, 2).Draw(t, "instance")
				waiting = append(waiting, open{meters[instance].BeginWait(on, now), on, instance})
			},
			"end": func(t *rapid.T) {
				if len(waiting) == 0 {
					t.Skip("nobody waits")
				}
				i := rapid.IntRange(0, len(waiting)-1).Draw(t, "which")
				if w := waiting[i]; rapid.Bool().Draw(t, "gives up") {
					w.Abandon(now)
				} else {
					w.End(now)
					ended, longest = ended+1, max(longest, now-w.Began())
				}
				waiting = slices.Delete(waiting, i, i+1)
			},
			"mark": func(*rapid.T) { mark.Locks, atMark = []reading.Lock{readRow(&row, now)}, byInstance },
			"read": func(t *rapid.T) {
				got := readRow(&row, now)
				for _, on := range workers {
					require.Equal(t, byWorker[on], got.Wait.On(on, 1))
				}
				require.Equal(t, byInstance[0]+byInstance[1]+byInstance[2], got.TotalWait())
				require.Equal(t, slices.Max(byInstance[:]), got.HottestWait)
				require.Equal(t, []int64{int64(len(waiting)), ended, longest}, []int64{got.Waiters, got.Contended, got.WaitTimes.Max()})
				since := (&reading.Process{Locks: []reading.Lock{got}}).Since(&mark).Locks[0]
				require.Equal(t, max(byInstance[0]-atMark[0], byInstance[1]-atMark[1], byInstance[2]-atMark[2]), since.HottestWait)
			},
		})
	})
}

func TestAFreedLockCanBeTheHottestOfAnInterval(t *testing.T) {
	var row Row
	waitAndFree := func(nanos int64) {
		m := newMeter(&row)
		row.attach(m)
		m.BeginWait(reading.External, 0).End(nanos)
		row.retire(m)
	}
	waitAndFree(1e9)
	before := reading.Process{Locks: []reading.Lock{readRow(&row, 1e9)}}
	for i := range int64(1000) {
		waitAndFree(1 + i*7919%1000)
	}
	after := reading.Process{Locks: []reading.Lock{readRow(&row, 1e9)}}
	require.EqualValues(t, 1e9, after.Locks[0].HottestWait)
	require.EqualValues(t, 1000, after.Since(&before).Locks[0].HottestWait)
}

func TestNoLockOperationTakesTheRowsMutex(t *testing.T) {
	var row Row
	m := newMeter(&row)
	row.mu.Lock()
	defer row.mu.Unlock()
	w := m.BeginWait(reading.External, 1)
	require.True(t, m.Acquire() && m.Sample(true))
	m.Join()
	m.EndHold(2)
	w.End(3)
	require.EqualValues(t, 2, m.waitTime(4))
}
