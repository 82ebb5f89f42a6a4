package sched

import (
	"math/rand/v2"
	"time"

	"github.com/spindle/spindle/internal/goruntime/spin"
)

// linger is how long a lone task must have been queued to be stolen. Its owner
// is often about to take it, and a chain of tasks should stay on one worker.
const linger = int64(300 * time.Nanosecond)

// steal tries the near workers, then all of them, and then the spares. In each
// group it begins with a random one.
func (w *worker) steal() (j *job, missed bool) {
	var room [6][]*worker // keeps the list off the heap
	groups := room[:0]
	if w.near != nil {
		groups = append(groups, w.near...)
	}
	for _, victims := range append(groups, w.rt.workers, w.rt.spares.list()) {
		start := int(rand.Uint32() >> 2)
		for i := range victims {
			j, seen := w.stealFrom(victims[(start+i)%len(victims)])
			if j != nil {
				return j, false
			}
			missed = missed || seen
		}
	}
	return nil, missed
}

// stealFrom takes the victim's oldest task, and a batch more from a long queue.
// seen says whether the queue had any.
func (w *worker) stealFrom(victim *worker) (j *job, seen bool) {
	top := victim.deque.Top()
	oldest, count := top.Look()
	if count == 0 || victim == w || !victim.isIn(w.class) {
		return nil, false
	}
	if count == 1 {
		spin.For(linger)
	}
	if j = w.keep(top.Steal(oldest)); j == nil {
		return nil, true
	}
	stolen := int64(1)
	// A short queue is the path to a tree's root, whose oldest task is half the work.
	for ; count > 2*batch && stolen < batch; stolen++ {
		var extra *job
		if next, left := top.Look(); left > 0 {
			extra = w.keep(top.Steal(next))
		}
		if extra == nil {
			break
		}
		w.push(extra)
	}
	w.stolenTo.Add(stolen)
	victim.stolenFrom.Add(stolen)
	w.account.Stole(victim.index, stolen)
	return j, true
}

// keep returns a stolen job, unless its worker has just turned to another class.
func (w *worker) keep(j *job) *job {
	if j == nil || !w.rt.classed || j.from.label.class == w.class {
		return j
	}
	j.from.label.class.shelve(j)
	return nil
}
