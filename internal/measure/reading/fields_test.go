package reading

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAFieldIsAllThatAFigureNeeds(t *testing.T) {
	type part struct{ Count int64 }
	type figures struct {
		ID      int
		Count   int64
		Time    float64
		Level   int64 `reading:"now"`
		Part    *part
		ByName  map[string]part
		ByIndex []int64
		Missing error
	}
	why := errors.New("not measured")
	later := func() figures {
		return figures{1, 10, 2.5, 7, &part{10}, map[string]part{"both": {10}, "new": {1}}, []int64{10}, nil}
	}
	earlier := figures{2, 3, 1, 99, &part{3}, map[string]part{"both": {3}, "gone": {2}}, []int64{3, 4}, why}
	for sign, want := range map[int64]figures{
		+1: {1, 13, 3.5, 7, &part{13}, map[string]part{"both": {13}, "new": {1}, "gone": {2}}, []int64{13, 4}, why},
		-1: {1, 7, 1.5, 7, &part{7}, map[string]part{"both": {7}, "new": {1}, "gone": {-2}}, []int64{7, -4}, nil},
	} {
		shared := later()
		got := shared
		add(&got, &earlier, sign)
		require.Equal(t, want, got)
		require.Equal(t, later(), shared, "a reading never changes")
	}
}

func TestEveryFieldOfAReadingHasARule(t *testing.T) {
	p := &Process{Pools: []Pool{{}}, Locks: []Lock{{}}, Network: &Network{}}
	require.Equal(t, p, p.Since(p))
	require.Panics(t, func() { add(new(struct{ N uint32 }), new(struct{ N uint32 }), 1) })
}

func TestSinceUndoesAfter(t *testing.T) {
	count := rapid.Int64Range(0, 1e12)
	worker := rapid.Custom(func(t *rapid.T) (w Worker) {
		w.Task, w.Tasks, w.Queued = count.Draw(t, "time"), count.Draw(t, "tasks"), count.Draw(t, "queued")
		w.Named = map[string]Named{"parse": {Tasks: count.Draw(t, "named")}}
		return w
	})
	rapid.Check(t, func(t *rapid.T) {
		open := Pool{Workers: rapid.SliceOfN(worker, 3, 4).Draw(t, "open")}
		closed := Pool{Workers: rapid.SliceOfN(worker, 1, 3).Draw(t, "closed")}
		both := Process{Pools: []Pool{open.After(closed)}}
		require.Equal(t, open, both.Since(&Process{Pools: []Pool{closed}}).Pools[0])
	})
}
