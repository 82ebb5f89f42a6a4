package measure

// This file measures locks and signals. A [Row] holds the figures of one
// name, and a [Meter] those of one lock.

import (
	"runtime"
	"slices"
	"sync"

	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A Row is what all locks of one name share. It outlives them.
type Row struct {
	name   string
	number int

	waitSites, holdSites Sites

	mu        sync.Mutex // guards the rest; taken before a Meter's
	waits     map[reading.WorkerID]*workerSum
	stale     []*workerSum // those that have changed since the last reading, or are changing
	waitTimes hist.Recorder
	contended int64
	meters    []*Meter // of the locks that still exist
	instances int64
	retired   struct{ acquired, hold, hottestWait int64 }

	// From the last reading. The next shares them if nobody has waited since.
	shownWait      reading.Waits
	shownInstances map[int64]int64
}

// A workerSum is the waits that began on one worker.
type workerSum struct {
	waitSum
	worker reading.WorkerID
	stale  bool // it is in Row.stale
}

// A waitSum is the total of some waits, those in progress included.
type waitSum struct {
	ends, starts int64 // sums of clock readings; only their difference counts, so they may wrap
	waiting      int64
	shown        int64 // a wait can end just before a reader's time; this keeps the total from falling
}

func (s *waitSum) begin(now int64) { s.starts += now; s.waiting++ }

func (s *waitSum) end(now int64) { s.ends += now; s.waiting-- }

func (s *waitSum) total(now int64) int64 {
	s.shown = max(s.shown, s.ends+s.waiting*now-s.starts)
	return s.shown
}

// Name returns the name under which the row is shown.
func (r *Row) Name() string { return r.name }

// Number returns how many rows its table had before it.
func (r *Row) Number() int { return r.number }

// Row returns r, so that a signal's row can stand where a lock's [Meter] does.
func (r *Row) Row() *Row { return r }

// A Wait is a wait in progress.
type Wait struct {
	row      *Row
	worker   *waitSum
	instance *Meter // nil for a signal
	began    int64
}

// BeginWait records that a caller on the given worker starts to wait for a
// signal.
func (r *Row) BeginWait(on reading.WorkerID, now int64) Wait { return r.beginWait(nil, on, now) }

func (r *Row) beginWait(instance *Meter, on reading.WorkerID, now int64) Wait {
	r.mu.Lock()
	defer r.mu.Unlock()
	sum := r.waits[on]
	if sum == nil {
		sum = &workerSum{worker: on}
		r.waits[on] = sum
	}
	if !sum.stale {
		sum.stale, r.stale = true, append(r.stale, sum)
	}
	sum.begin(now)
	if instance != nil {
		instance.wait.begin(now)
		instance.waiters.Add(1)
	}
	return Wait{r, &sum.waitSum, instance, now}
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
	w.row.mu.Lock()
	defer w.row.mu.Unlock()
	w.worker.end(now)
	if w.instance != nil {
		w.instance.wait.end(now)
		w.instance.waiters.Add(-1)
	}
	if counted {
		w.row.contended++
		w.row.waitTimes.Record(now-w.began, 1)
	}
}

// Attach returns a meter for one more lock of this name. When the collector
// frees owner, which the meter must not reach, its figures move into the row.
func Attach[T any](r *Row, owner *T) *Meter {
	m := newMeter(r)
	r.mu.Lock()
	m.index, r.meters = len(r.meters), append(r.meters, m)
	r.instances++
	m.number = r.instances
	r.mu.Unlock()
	runtime.AddCleanup(owner, r.retire, m)
	return m
}

// Unlisted returns a meter that adds nothing to the row, for a lock inside
// another that needs one only to judge its own holds.
func (r *Row) Unlisted() *Meter { return newMeter(r) }

func (r *Row) retire(m *Meter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := clock.Now()
	r.retired.acquired += m.acquisitions()
	r.retired.hold += m.holdTime(now)
	r.retired.hottestWait = max(r.retired.hottestWait, m.wait.total(now))
	end := len(r.meters) - 1
	r.meters[m.index], r.meters[end].index = r.meters[end], m.index
	r.meters[end] = nil
	if r.meters = r.meters[:end]; end < cap(r.meters)/4 {
		r.meters = append([]*Meter(nil), r.meters...) // lets the large array go
	}
	r.shownInstances = nil
}

func (r *Row) read(lock *reading.Lock, now int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*lock = reading.Lock{
		Name:        r.name,
		Number:      r.number,
		Waiters:     r.refreshWaits(now),
		HottestWait: r.retired.hottestWait,
		WaitTimes:   r.waitTimes.Counts(),
		Contended:   r.contended,
		Hold:        r.retired.hold,
		Acquired:    r.retired.acquired,
		Instances:   r.instances,
	}
	lock.WaitSites, lock.HoldSites = r.waitSites.read(), r.holdSites.read()
	outdated := r.shownInstances == nil
	for _, m := range r.meters {
		lock.Acquired += m.acquisitions()
		lock.Hold += m.holdTime(now)
		wait := m.wait.total(now)
		lock.HottestWait = max(lock.HottestWait, wait)
		if m.number == 1 {
			lock.FirstWait = wait
		} else if outdated && wait > 0 {
			if r.shownInstances == nil {
				r.shownInstances = map[int64]int64{}
			}
			r.shownInstances[m.number] = wait
		}
	}
	lock.Wait, lock.InstanceWait = r.shownWait, r.shownInstances
	lock.HottestWait = min(lock.HottestWait, lock.TotalWait())
}

// refreshWaits brings shownWait up to date, and returns how many wait now.
func (r *Row) refreshWaits(now int64) (waiters int64) {
	if len(r.stale) == 0 {
		return 0
	}
	r.shownInstances = nil
	r.stale = slices.DeleteFunc(r.stale, func(sum *workerSum) bool {
		r.shownWait = r.shownWait.With(sum.worker, sum.total(now))
		waiters += sum.waiting
		sum.stale = sum.waiting > 0
		return !sum.stale
	})
	return waiters
}
