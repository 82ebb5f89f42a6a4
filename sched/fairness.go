package sched

import "time"

const (
	// turnEvery is how often a busy worker turns to work that it would not reach.
	turnEvery   = int64(250 * time.Microsecond)
	minPatience = int64(500 * time.Microsecond)
	maxPatience = int64(time.Second)
)

// The sources that take turns.
const (
	fromOutside = iota
	fromYielded
	fromBlocked // other queues, when some of their owners are blocked or have retired
	sources
)

// fairness keeps tasks that respawn or wake each other for ever from starving
// those sources, and the old tasks in the worker's own queue.
type fairness struct {
	nextTurn int64
	source   int  // the latest to have had a turn
	tookTurn bool // the latest task was taken out of order

	oldest      int64 // the number of the oldest task in the queue
	oldestSince int64
	patience    int64 // how long it may stay there; 0 while not watching
	length      int64 // of the queue, when an old task was last taken
}

// reset is called when the queue is empty.
func (f *fairness) reset() { f.patience, f.length = 0, 0 }

// takeOverdue returns a task whose turn has come, if there is one.
func (w *worker) takeOverdue(now int64) (found work) {
	f := &w.fairness
	if f.tookTurn || now < f.nextTurn {
		f.tookTurn = false
		return work{}
	}
	f.nextTurn = now + turnEvery
	found.job = w.takeOldest(now)
	for i := 0; i < sources && !found.any(); i++ {
		switch f.source = (f.source + 1) % sources; f.source {
		case fromOutside:
			found.job = w.takeSubmissions(1)
		case fromYielded:
			found.resume = takeRunner(&w.rt.yielded)
		case fromBlocked:
			if len(w.rt.spares.list()) > 0 {
				found.job, _ = w.steal()
			}
		}
	}
	f.tookTurn = found.any()
	return found
}

// takeOldest takes the oldest task of the worker's own queue, if no thief has
// for a while. In a tree that opens a second branch and lengthens the queue, so
// the patience doubles for as long as the queue grows.
func (w *worker) takeOldest(now int64) *job {
	f, top := &w.fairness, w.deque.Top()
	oldest, length := top.Look()
	if length == 0 || oldest != f.oldest || f.patience == 0 {
		f.oldest, f.oldestSince, f.patience = oldest, now, max(f.patience, minPatience)
		return nil
	}
	if now-f.oldestSince < f.patience {
		return nil
	}
	if length >= f.length {
		f.patience = min(2*f.patience, maxPatience)
	} else {
		f.patience = max(f.patience/2, minPatience)
	}
	f.oldest, f.oldestSince, f.length = oldest+1, now, length
	return top.Steal(oldest)
}
