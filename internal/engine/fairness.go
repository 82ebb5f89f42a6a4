package engine

import (
	"runtime"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/punctual"
)

const (
	// turnEvery is how often a busy worker turns to work that it would not reach.
	turnEvery   = int64(250 * time.Microsecond)
	minPatience = int64(500 * time.Microsecond)
	maxPatience = int64(time.Second)
)

// The sources that take turns.
const (
	fromOldest = iota // of the stash or the worker's own queue
	fromOutside
	fromYielded
	sources
)

// fairness keeps tasks that respawn or wake each other for ever from starving those sources.
type fairness struct {
	nextTurn  int64
	nextPause int64 // of a long loop
	source    int   // the latest to have had a turn
	tookTurn  bool  // the latest task was taken out of order

	oldest   int64 // the number of the oldest task in the queue
	patience patience
}

// patience says when to take the oldest task of a queue that serves the newest. In a
// tree that opens a second branch and lengthens the queue, so the wait doubles for as
// long as the queue grows.
type patience struct {
	since  int64
	wait   int64 // 0 while not watching
	length int64 // of the queue, when an old task was last taken
}

func (p *patience) restart(now int64) { p.since, p.wait = now, max(p.wait, minPatience) }

func (p *patience) runsOut(now, length int64) bool {
	if p.wait == 0 {
		p.restart(now)
	}
	if now-p.since < p.wait {
		return false
	}
	if length > p.length {
		p.wait = min(2*p.wait, maxPatience)
	} else {
		p.wait = max(p.wait/2, minPatience)
	}
	p.since, p.length = now, length
	return true
}

// reset is called when the queue is empty.
func (f *fairness) reset() { f.patience = patience{} }

// takeOverdue returns a task whose turn has come, if there is one.
func (w *Worker) takeOverdue(now int64) (found work) {
	f := &w.fairness
	if f.tookTurn || now < f.nextTurn {
		f.tookTurn = false
		return work{}
	}
	f.nextTurn = now + turnEvery
	for i := 0; i < sources && !found.any(); i++ {
		switch f.source = (f.source + 1) % sources; f.source {
		case fromOldest:
			if found.job = w.class.stash.takeOldest(now); found.job == nil {
				found.job = w.takeOldest(now)
			}
		case fromOutside:
			found.job = w.takeInjected(1)
		case fromYielded:
			found.resume = takeOne(&w.resumable.yielded)
		}
	}
	f.tookTurn = found.any()
	return found
}

// takeOldest takes the oldest task of the worker's own queue, if no thief has for a while.
func (w *Worker) takeOldest(now int64) *Job {
	f, top := &w.fairness, w.Deque.Top()
	oldest, length := top.Look()
	if length == 0 || oldest != f.oldest {
		f.oldest = oldest
		f.patience.restart(now)
		return nil
	}
	if !f.patience.runsOut(now, length) {
		return nil
	}
	f.oldest++
	return top.Steal(oldest)
}

// gcYields paces a worker's calls of Go's scheduler during one collection.
type gcYields struct{ next, interval int64 }

// admitOthers lends the worker's P to those who are kept waiting for one.
//
// The collector's own goroutines get a P only when a goroutine stops, which a worker never does, so
// marking would drag on, and write barriers with it. The pauses grow, for a large heap takes long
// to mark whatever the workers do.
func (w *Worker) admitOthers() {
	const firstInterval = int64(200 * time.Microsecond)
	if y := &w.blocking.gcYields; !goruntime.Collecting() {
		*y = gcYields{}
	} else if clock.Now() >= y.next {
		runtime.Gosched()
		y.interval = max(2*y.interval, firstInterval)
		y.next = clock.Now() + y.interval
	}
	punctual.Admit()
}
