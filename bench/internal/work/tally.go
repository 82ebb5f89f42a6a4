package work

import "sync"

// A Tally counts tasks in a cache line for each thread, as the native peers
// do, so that checking a run adds no contention to it.
type Tally struct {
	slots []slot

	mu    sync.Mutex
	stray Answer // from threads without a slot
}

type slot struct {
	Answer
	_ [96]byte // keeps neighbours off this line and its prefetched twin
}

// NewTally returns a tally for threads numbered from 0 up to threads.
func NewTally(threads int) *Tally {
	return &Tally{slots: make([]slot, threads)}
}

// Task counts one task. Calls with the same thread must not overlap; any
// caller may pass -1. The race detector cannot see that rule being kept.
//
//go:norace
func (t *Tally) Task(thread int) {
	if uint(thread) < uint(len(t.slots)) {
		t.slots[thread].Tasks++
		return
	}
	t.addStray(0, 0)
}

// Node counts one node of a search, under the same rule as [Tally.Task].
//
//go:norace
func (t *Tally) Node(thread, depth, children int) {
	var leaves int64
	if children == 0 {
		leaves = 1
	}
	if uint(thread) < uint(len(t.slots)) {
		t.slots[thread].add(1, leaves, depth)
		return
	}
	t.addStray(leaves, depth)
}

// Drain returns the total and starts again from zero. No task may be running.
func (t *Tally) Drain() Answer {
	sum := t.stray
	for _, s := range t.slots {
		sum.add(s.Tasks, s.Leaves, s.Depth)
	}
	clear(t.slots)
	t.stray = Answer{}
	return sum
}

func (t *Tally) addStray(leaves int64, depth int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stray.add(1, leaves, depth)
}

//go:norace
func (a *Answer) add(tasks, leaves int64, depth int) {
	a.Tasks += tasks
	a.Leaves += leaves
	a.Depth = max(a.Depth, depth)
}
