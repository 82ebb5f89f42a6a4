package measure

// This file measures locks and signals. A [Row] holds the figures of one
// name, and a [Meter] those of one lock.

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A Row is what all locks of one name share. It outlives them.
type Row struct {
	name   string
	number int

	waitSites, holdSites Sites
	shards               goruntime.Cells[waitShard]

	// mu guards the rest, and is taken before a shard's or a Meter's. It is for
	// readers, and for a lock's creation and end: no lock operation takes it.
	mu        sync.Mutex
	meters    []*Meter // of the locks that still exist
	instances int64
	permits   int64 // of the largest semaphore
	retired   struct {
		acquired, hold int64
		hottest        []instanceWait
	}

	// From the last reading. The next shares them if nobody has waited since.
	shown struct {
		wait      reading.Waits
		waitTimes hist.Counts
	}
	shownInstances map[int64]int64
}

type instanceWait struct{ number, nanos int64 }

// Name returns the name under which the row is shown.
func (r *Row) Name() string { return r.name }

// Number returns how many rows its table had before it.
func (r *Row) Number() int { return r.number }

// Row returns r, so that a signal's row can stand where a lock's [Meter] does.
func (r *Row) Row() *Row { return r }

// NotePermits records that the row has a semaphore of the given size.
func (r *Row) NotePermits(size int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.permits = max(r.permits, size)
}

// Attach returns a meter for one more lock of this name. When the collector
// frees owner, which the meter must not reach, its figures move into the row.
func Attach[T any](r *Row, owner *T) *Meter {
	m := newMeter(r)
	r.attach(m)
	runtime.AddCleanup(owner, r.retire, m)
	return m
}

func (r *Row) attach(m *Meter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m.index, r.meters = len(r.meters), append(r.meters, m)
	r.instances++
	m.number = r.instances
}

func (r *Row) retire(m *Meter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := clock.Now()
	r.retired.acquired += m.acquisitions()
	r.retired.hold += m.holdTime(now)
	r.rememberWait(instanceWait{m.number, m.waitTime(now)})
	end := len(r.meters) - 1
	r.meters[m.index], r.meters[end].index = r.meters[end], m.index
	r.meters[end] = nil
	if r.meters = r.meters[:end]; end < cap(r.meters)/4 {
		r.meters = append([]*Meter(nil), r.meters...) // lets the large array go
	}
	r.shownInstances = nil
}

// rememberWait keeps a freed lock's wait for as long as it may be the hottest of
// some interval: until a lock that is no older ends with as much.
func (r *Row) rememberWait(ended instanceWait) {
	const maxKept = 64
	if ended.nanos == 0 {
		return
	}
	kept := slices.DeleteFunc(r.retired.hottest, func(w instanceWait) bool { return w.number < ended.number && w.nanos <= ended.nanos })
	if kept = append(kept, ended); len(kept) > maxKept {
		coldest := slices.Index(kept, slices.MinFunc(kept, func(a, b instanceWait) int { return cmp.Compare(a.nanos, b.nanos) }))
		kept = slices.Delete(kept, coldest, coldest+1)
	}
	r.retired.hottest = kept
}

func (r *Row) read(lock *reading.Lock, now int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*lock = reading.Lock{
		Name:      r.name,
		Number:    r.number,
		Waiters:   r.refreshWaits(now),
		Hold:      r.retired.hold,
		Acquired:  r.retired.acquired,
		Instances: r.instances,
		Permits:   r.permits,
	}
	lock.Wait, lock.WaitTimes, lock.Contended = r.shown.wait, r.shown.waitTimes, r.shown.waitTimes.Total()
	lock.WaitSites, lock.HoldSites = r.waitSites.read(), r.holdSites.read()
	outdated := r.shownInstances == nil
	show := func(w instanceWait) {
		if r.instances == 1 {
			w.nanos = lock.TotalWait() // which was read a moment before
		}
		lock.HottestWait = max(lock.HottestWait, w.nanos)
		if w.number == 1 {
			lock.FirstWait = w.nanos
		} else if outdated && w.nanos > 0 {
			if r.shownInstances == nil {
				r.shownInstances = map[int64]int64{}
			}
			r.shownInstances[w.number] = w.nanos
		}
	}
	for _, m := range r.meters {
		lock.Acquired += m.acquisitions()
		lock.Hold += m.holdTime(now)
		show(instanceWait{m.number, m.waitTime(now)})
	}
	for _, w := range r.retired.hottest {
		show(w)
	}
	lock.InstanceWait = r.shownInstances
	lock.HottestWait = min(lock.HottestWait, lock.TotalWait())
}

// refreshWaits brings shown up to date, and returns how many wait now.
func (r *Row) refreshWaits(now int64) (waiters int64) {
	ended := false
	for s := range r.shards.All {
		s.mu.Lock()
		s.stale = slices.DeleteFunc(s.stale, func(sum *workerSum) bool {
			r.shownInstances = nil
			before := sum.shown
			r.shown.wait = r.shown.wait.With(sum.worker, r.shown.wait.On(sum.worker, 1)+sum.total(now)-before)
			waiters += sum.waiting
			sum.stale = sum.waiting > 0
			return !sum.stale
		})
		if counts := s.waitTimes.Counts(); counts.Total() != s.shownTimes.Total() {
			s.shownTimes, ended = counts, true
		}
		s.mu.Unlock()
	}
	if ended {
		var parts []hist.Counts
		for s := range r.shards.All {
			parts = append(parts, s.shownTimes)
		}
		r.shown.waitTimes = hist.Merge(parts...)
	}
	return waiters
}
