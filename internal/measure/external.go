package measure

import (
	"sync"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// An External measures one task that runs on no worker. Only that task's goroutine calls its
// methods, once it has been begun.
type External struct {
	shard   *externalShard
	probe   *goruntime.Probe
	samples Probe     // probe, outside tests
	next    *External // in the shard's free list

	// The task writes these under shard.mu.
	row              *externalRow // nil while it is free
	detached, paused bool
	since            int64 // the start of its phase
	running, blocked int64 // the probe's sums then
	shown            int64 // how much of the phase is in its row

	ran   int64 // in earlier phases
	claim Claim
	self  goruntime.Goroutine
}

// An externalShard holds the tasks that began on one of Go's processors, for all runtimes.
type externalShard struct {
	mu     sync.Mutex // guards the rest
	all    [][]External
	free   *External
	latest *externalRow
	rows   map[*Ledger]map[string]*externalRow
}

var externalShards goruntime.Cells[externalShard]

// An externalRow is one shard's figures for one name in one runtime.
type externalRow struct {
	reading.Named
	ledger       *Ledger
	name         string
	detachedTime int64 // the part of Task
	inlined      int64
	brief        int64 // a recent mean of the tasks that are too short for their own samples
	durations    hist.Recorder
}

// reserve returns a free External. The caller holds mu.
func (s *externalShard) reserve() *External {
	if s.free == nil {
		probes := goruntime.NewProbes()
		block := make([]External, len(probes))
		for i := range block {
			block[i] = External{shard: s, probe: &probes[i], samples: &probes[i], next: s.free}
			s.free = &block[i]
		}
		s.all = append(s.all, block)
	}
	e := s.free
	s.free = e.next
	e.probe.Reserve()
	return e
}

// release undoes reserve. The caller holds mu.
func (s *externalShard) release(e *External) {
	e.probe.Release()
	e.row, e.next, s.free = nil, s.free, e
}

func (s *externalShard) rowOf(l *Ledger, name string) *externalRow {
	if r := s.latest; r != nil && r.ledger == l && r.name == name {
		return r
	}
	if s.rows == nil {
		s.rows = map[*Ledger]map[string]*externalRow{}
	}
	if s.rows[l] == nil {
		s.rows[l] = map[string]*externalRow{}
	}
	if s.latest = s.rows[l][name]; s.latest == nil {
		s.latest = &externalRow{ledger: l, name: name, durations: hist.Recorder{Precision: hist.Fine}}
		s.rows[l][name] = s.latest
	}
	return s.latest
}

// NewProbe returns a probe for a worker, and the way to give it back.
func NewProbe() (probe *goruntime.Probe, release func()) {
	s := externalShards.Local()
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.reserve()
	return e.probe, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.release(e)
	}
}

// BeginExternal starts to measure a task on a goroutine. One that is detached would be a
// worker's, had it not blocked or had its caller not run it; it counts as the work of any worker
// that is idle meanwhile. earlier is what it has done on a worker.
func (l *Ledger) BeginExternal(g goruntime.Goroutine, name string, detached bool, earlier Phase) *External {
	s := externalShards.Local()
	s.mu.Lock()
	e := s.reserve()
	e.row, e.self, e.detached, e.ran = s.rowOf(l, name), g, detached, earlier.ran
	e.beginPhase()
	s.mu.Unlock()
	if detached {
		l.Add(&e.claim, nil)
	}
	return e
}

func (e *External) beginPhase() {
	e.probe.Follow(e.self)
	e.samples.ForgetParks()
	e.running, e.blocked = e.samples.Sums()
	e.since, e.shown, e.paused = e.row.ledger.Now(), 0, false
}

// update brings the row up to date with the phase. A goroutine that has never parked is timed,
// less any wait in the kernel. Of one that has, only samples tell how long it ran.
func (e *External) update(now int64) (sampled bool) {
	running, blocked := e.samples.Sums()
	ran := now - e.since - (blocked - e.blocked)
	if sampled = e.samples.HasParked(); sampled {
		ran = running - e.running
	}
	more := max(ran-e.shown, 0)
	e.shown += more
	if e.row.Task += more; e.detached {
		e.row.detachedTime += more
	}
	return sampled
}

// Blocked returns a sum that grows by the time for which the task is blocked.
func (e *External) Blocked() int64 {
	_, blocked := e.samples.Sums()
	return blocked
}

// Pause records that the task waits for something of Spindle's. If that is a lock, idle workers
// are charged to it, as they would be for a task of their own.
func (e *External) Pause(lock *Row) (resume func()) {
	l := e.row.ledger
	e.shard.mu.Lock()
	e.update(l.Now())
	e.probe.Follow(goruntime.Goroutine{})
	e.ran, e.paused = e.ran+e.shown, true
	e.row.Phases++
	e.shard.mu.Unlock()
	if e.detached {
		if l.Remove(&e.claim); lock != nil {
			l.Add(&e.claim, lock)
		}
	}
	return func() {
		if e.detached && lock != nil {
			l.Remove(&e.claim)
		}
		e.shard.mu.Lock()
		e.beginPhase()
		e.shard.mu.Unlock()
		if e.detached {
			l.Add(&e.claim, nil)
		}
	}
}

// Move says that the task goes on on another goroutine, which is the caller.
func (e *External) Move(g goruntime.Goroutine) {
	e.shard.mu.Lock()
	defer e.shard.mu.Unlock()
	e.update(e.row.ledger.Now())
	e.ran, e.self = e.ran+e.shown, g
	e.beginPhase()
}

// Rename counts the task under another name from now on.
func (e *External) Rename(name string) {
	e.shard.mu.Lock()
	defer e.shard.mu.Unlock()
	e.update(e.row.ledger.Now())
	e.row = e.shard.rowOf(e.row.ledger, name)
}

// Count adds what the task has done besides: tasks that it finished in place, work that it
// dropped, and forks that ran as plain calls.
func (e *External) Count(tasks, cancelled, inlined int64) {
	e.shard.mu.Lock()
	defer e.shard.mu.Unlock()
	e.row.Tasks += tasks
	e.row.Phases += tasks
	e.row.Cancelled += cancelled
	e.row.inlined += inlined
}

// End ends the measuring, and counts the task if it is to be.
func (e *External) End(counted bool) {
	row, s := e.row, e.shard
	if e.detached {
		row.ledger.Remove(&e.claim)
	}
	now := row.ledger.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	sampled := e.update(now)
	if duration := e.ran + e.shown; counted {
		if sampled && duration < int64(2*time.Millisecond) {
			row.brief += (duration - row.brief) / min(row.Tasks+1, 256)
			duration = min(row.brief, e.ran+now-e.since)
		}
		row.Tasks++
		row.Phases++
		row.durations.Record(duration, 1)
	}
	s.release(e)
}

// readExternal adds the figures of the ledger's tasks on no worker, but returns the time of
// those that are detached apart. into is nil if only that is wanted.
func (l *Ledger) readExternal(into *reading.Pool) (detached int64) {
	for s := range externalShards.All {
		s.mu.Lock()
		if rows := s.rows[l]; rows != nil {
			now := l.Now()
			for _, block := range s.all {
				for i := range block {
					if e := &block[i]; e.row != nil && e.row.ledger == l && !e.paused {
						if e.update(now); into != nil {
							into.ExternalActive++
						}
					}
				}
			}
			for _, row := range rows {
				if detached += row.detachedTime; into != nil {
					into.External.Add(row.read())
				}
			}
		}
		s.mu.Unlock()
	}
	return detached
}

func (r *externalRow) read() *reading.Worker {
	named := r.Named
	named.Durations = r.durations.Counts()
	w := &reading.Worker{Tasks: r.Tasks, Phases: r.Phases, Cancelled: r.Cancelled, Inlined: r.inlined, Durations: named.Durations}
	if w.Task = r.Task - r.detachedTime; r.name != "" {
		w.Named = map[string]reading.Named{r.name: named}
	}
	return w
}

// Close forgets the tasks that ran on no worker. No reading may follow.
func (l *Ledger) Close() {
	for s := range externalShards.All {
		s.mu.Lock()
		delete(s.rows, l)
		s.latest = nil
		s.mu.Unlock()
	}
}
