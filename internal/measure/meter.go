package measure

import (
	"math/rand/v2"
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A Meter counts the acquisitions of one lock, and times its holds and waits.
//
// Whoever has taken the lock calls Acquire; if that says so, Sample; and if that
// says so, BeginHold. It calls EndHold before it unlocks if the hold is timed, or
// has been noticed, or if Probed says so.
//
// For a lock that can be shared, a hold lasts from when one caller finds it free
// until it is free again. That caller is the holder, and the others join it.
type Meter struct {
	// Only the lock's holder writes these, so the lock orders the writes.
	acquired relaxed.Int64
	due      int64         // of acquired plus the latest probe's time, which leaps by more than any skip
	probedAt relaxed.Int64 // that time, when the run of untimed holds began

	began       relaxed.Int64 // of the latest hold that was timed or noticed
	typicalHold relaxed.Int64 // a moving average of those

	row    *Row
	number int64 // among the row's instances
	index  int   // in row.meters, and guarded like it

	mu               sync.Mutex
	timing           bool // the hold in progress is timed or noticed
	probe            *probe
	estimate         holdEstimate
	shown, atLastEnd int64 // its total, as of the latest reading and the latest EndHold

	joined goruntime.Sum // acquisitions that began no hold

	waitMu   sync.Mutex
	wait     waitSum
	profiled int64         // the part of wait that UnprofiledWait has returned
	waiters  relaxed.Int64 // written under waitMu
}

func newMeter(r *Row) *Meter {
	m := &Meter{row: r}
	m.estimate.since, m.estimate.first = clock.Now(), 1
	m.estimate.rand.Seed(rand.Uint64(), rand.Uint64())
	m.probedAt.Store(probes.latestFired.Load())
	return m
}

// Row returns the row that the meter reports to.
func (m *Meter) Row() *Row { return m.row }

// Acquire counts an acquisition, and reports whether Sample must be called.
func (m *Meter) Acquire() (due bool) { return m.acquired.Add(1)+probes.latestFired.Load() >= m.due }

// Probed reports whether a probe has fired during the hold in progress.
func (m *Meter) Probed() bool { return probes.latestFired.Load() != m.probedAt.Load() }

// Join counts an acquisition that shares a hold in progress. Calls may overlap.
func (m *Meter) Join() { m.joined.Add(1) }

// Holds returns how many holds have begun.
func (m *Meter) Holds() int64 { return m.acquired.Load() }

func (m *Meter) acquisitions() int64 { return m.acquired.Load() + m.joined.Load() }

// Sample reports whether the hold that the caller has just acquired is timed. It is
// if the caller insists.
func (m *Meter) Sample(insist bool) (timed bool) {
	now := clock.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	e, number, latest := &m.estimate, m.acquired.Load(), probes.latestFired.Load()
	timed = e.acquire(number, now, m.probeSighting())
	if insist && !timed {
		timed = e.acquire(number, now, sighting{})
	}
	m.probedAt.Store(latest)
	if m.timing = m.timing || timed; timed { // a waiter may have noticed it already
		m.due, m.probe = 0, nil
		m.began.Store(now)
	} else {
		m.due, m.probe = e.due+latest, nextProbe(now)
	}
	return timed
}

func (m *Meter) probeSighting() sighting {
	if m.probe == nil {
		return sighting{}
	}
	return sighting{m.probe.firedAt.Load(), true}
}

// BeginHold starts the clock of a timed hold anew, to leave out the work of timing it.
func (m *Meter) BeginHold() { m.began.Store(clock.Now() + clock.ReadCost()) }

// NoticeHold times the rest of an untimed hold that keeps the caller waiting, so
// that it shows while it lasts. It calls claim, which must either make sure that
// the holder calls EndHold, or return false.
func (m *Meter) NoticeHold(claim func() bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if claim() && !m.timing {
		m.timing = true
		m.began.Store(clock.Now())
	}
}

// EndHold ends the hold. The caller still has the lock. If somebody waits for it,
// EndHold returns the time held that this hold stands for, and else 0.
func (m *Meter) EndHold(now int64) (inTheWay int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, seen := &m.estimate, m.probeSighting()
	if began := m.began.Load(); m.timing && (seen.at == 0 || began < seen.at) {
		seen = sighting{at: began}
	} else if !m.timing && e.phase != inRun { // it began before the lock had a meter
		seen = sighting{at: now}
	}
	hold := e.release(m.acquired.Load(), now, seen)
	m.timing, m.probe, m.due = false, nil, 0
	typical := m.typicalHold.Load()
	m.typicalHold.Store(typical + (min(hold, 8*typical+1000)-typical)/4) // one preempted holder says little
	before := m.atLastEnd
	if m.atLastEnd = e.total(); m.waiters.Load() == 0 {
		return 0
	}
	return max(m.atLastEnd-before, 0)
}

// HoldBegan returns when the latest hold that was timed or noticed began.
func (m *Meter) HoldBegan() int64 { return m.began.Load() }

// TypicalHold returns about how long the recent holds were.
func (m *Meter) TypicalHold() int64 { return m.typicalHold.Load() }

func (m *Meter) holdTime(now int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.estimate.total()
	if m.timing {
		held += max(now-m.began.Load(), 0)
	}
	m.shown = max(m.shown, held)
	return m.shown
}

// BeginWait records that a caller on the given worker starts to wait for the lock.
func (m *Meter) BeginWait(on reading.WorkerID, now int64) Wait {
	m.waitMu.Lock()
	m.wait.begin(now)
	m.waiters.Add(1)
	m.waitMu.Unlock()
	w := m.row.BeginWait(on, now)
	w.instance = m
	return w
}

func (m *Meter) endWait(now int64) {
	m.waitMu.Lock()
	defer m.waitMu.Unlock()
	m.wait.end(now)
	m.waiters.Add(-1)
}

func (m *Meter) waitTime(now int64) int64 {
	m.waitMu.Lock()
	defer m.waitMu.Unlock()
	return m.wait.total(now)
}

// UnprofiledWait returns the time waited for the lock since the call before.
func (m *Meter) UnprofiledWait(now int64) int64 {
	m.waitMu.Lock()
	defer m.waitMu.Unlock()
	fresh := max(m.wait.at(now)-m.profiled, 0)
	m.profiled += fresh
	return fresh
}
