package counted

import (
	"strings"
	"testing"
)

func TestWritesAreCountedByLineWorkerAndPhase(t *testing.T) {
	worker := 0
	cores, Worker = make([]core, 2), func() int { return worker }
	words := new(struct { // of a size that Go aligns to lines
		own, stolen [8]Integer[int64]
		neighbours  [16]Bool
		mu          [8]Mutex
	})
	words.own[0].Add(1)
	words.stolen[0].Store(1)
	words.neighbours[0].Store(true)
	words.mu[0].Lock()
	words.mu[0].Unlock() //nolint:staticcheck // only the locking is counted
	worker = 1
	words.neighbours[15].Store(true)
	words.mu[0].Lock()
	words.mu[0].Unlock() //nolint:staticcheck // only the locking is counted
	end := During(Stealing)
	words.stolen[0].CompareAndSwap(1, 2)
	end()
	worker = -1
	words.own[0].Add(1)

	want := [...]Counts{Working: {Writes: 8, Shared: 6, Moves: 2, Locks: 2, SharedLocks: 2}, Stealing: {Writes: 1, Moves: 1}, Idling: {}}
	for phase, sites := range Read().Sites {
		var got Counts
		for site, c := range sites {
			if got.Add(c); c.Moves > 0 && !strings.Contains(site, "record_test.go:") {
				t.Errorf("a write is put down to %s", site)
			}
		}
		if got != want[phase] {
			t.Errorf("phase %d: got %+v, want %+v", phase, got, want[phase])
		}
	}
	if Reset(); len(Read().Sites[Working]) > 0 {
		t.Error("Reset has left counts")
	}
}
