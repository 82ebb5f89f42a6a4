package measure

import (
	"sync"

	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A waitShard holds those of a row's waits that began on one of Go's processors, so
// that waiters for different locks of one name write no cache line in common.
type waitShard struct {
	mu        sync.Mutex
	byWorker  map[reading.WorkerID]*workerSum
	stale     []*workerSum // those that have changed since the last reading, or are changing
	waitTimes hist.Recorder

	shownTimes hist.Counts // guarded by Row.mu
}

// A workerSum is the waits that began on one worker.
type workerSum struct {
	waitSum
	worker reading.WorkerID
	stale  bool // it is in waitShard.stale
}

// A waitSum is the total of some waits, those in progress included.
type waitSum struct {
	ends, starts int64 // sums of clock readings; only their difference counts, so they may wrap
	waiting      int64
	shown        int64 // a wait can end just before a reader's time; this keeps the total from falling
}

func (s *waitSum) begin(now int64) { s.starts += now; s.waiting++ }

func (s *waitSum) end(now int64) { s.ends += now; s.waiting-- }

func (s *waitSum) at(now int64) int64 { return s.ends + s.waiting*now - s.starts }

func (s *waitSum) total(now int64) int64 {
	s.shown = max(s.shown, s.at(now))
	return s.shown
}

// A Wait is a wait in progress.
type Wait struct {
	row      *Row
	shard    *waitShard
	worker   *waitSum
	instance *Meter // nil for a signal
	began    int64
}

// BeginWait records that a caller on the given worker starts to wait for a
// signal.
func (r *Row) BeginWait(on reading.WorkerID, now int64) Wait {
	s := r.shards.Local()
	s.mu.Lock()
	defer s.mu.Unlock()
	sum := s.byWorker[on]
	if sum == nil {
		if s.byWorker == nil {
			s.byWorker, s.waitTimes.Precision = map[reading.WorkerID]*workerSum{}, hist.Coarse
		}
		sum = &workerSum{worker: on}
		s.byWorker[on] = sum
	}
	if !sum.stale {
		sum.stale, s.stale = true, append(s.stale, sum)
	}
	sum.begin(now)
	return Wait{row: r, shard: s, worker: &sum.waitSum, began: now}
}

// Row returns the row in which the wait counts.
func (w Wait) Row() *Row { return w.row }

// Began returns when the wait began.
func (w Wait) Began() int64 { return w.began }

// End records that the wait is over.
func (w Wait) End(now int64) { w.finish(now, true) }

// Abandon records that the waiter has left without the lock. Its time counts,
// but not as that of a contended acquisition.
func (w Wait) Abandon(now int64) { w.finish(now, false) }

func (w Wait) finish(now int64, counted bool) {
	now = max(now, w.began)
	if w.instance != nil {
		w.instance.endWait(now) // first, so that a reading which shows no waiter has all of it
	}
	w.shard.mu.Lock()
	defer w.shard.mu.Unlock()
	w.worker.end(now)
	if counted {
		w.shard.waitTimes.Record(now-w.began, 1)
	}
}
