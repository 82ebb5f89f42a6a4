package measure

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/reading"
)

const (
	// holdPrice is the time held that pays for timing one hold.
	holdPrice = int64(time.Microsecond)
	// freeHolds is how many of a lock's first holds are timed however short.
	freeHolds = 1024
	// holdsSkipped bounds the mean number of holds between two samples.
	holdsSkipped = 512
	// restDivisor lets time between holds pay too, at a lower rate: a lock
	// taken less than once a millisecond has every hold timed.
	restDivisor = 1000
)

// A Meter counts the acquisitions of one lock and times its holds: all of them
// while they are long or rare, and otherwise a sample.
//
// For a lock that can be shared, a hold lasts from when one caller finds it free
// until it is free again. That caller is the holder, and the others join it.
type Meter struct {
	// Only the lock's holder writes these, so the lock orders the writes.
	acquired relaxed.Int64
	due      int64 // of acquired plus the tick, which leaps by more than any skip

	joined atomic.Int64 // acquisitions that began no hold

	row    *Row
	number int64   // among the row's instances
	index  int     // in row.meters, and guarded like it
	wait   waitSum // guarded by row.mu

	waiters relaxed.Int64 // written under row.mu; the holder reads it without

	// Written under mu; waiters read them without it.
	began       relaxed.Int64 // the start of the latest timed hold
	typicalHold relaxed.Int64 // a moving average

	mu          sync.Mutex
	timing      bool  // a timed hold is in progress
	sampled     bool  // it was timed from its start
	lastSample  int64 // which acquisition the previous sample was
	lastEnd     int64 // when it ended
	noticedTime int64 // the time of the holds noticed since then
	held, shown int64
	holder      goruntime.ID // of a hold that is timed from its start
	serial      int64        // of the holder's task
	budget      Budget
}

func newMeter(r *Row) *Meter {
	return &Meter{row: r, lastEnd: clock.Now(), budget: NewBudget(holdPrice, freeHolds, holdsSkipped)}
}

// Row returns the row that the meter reports to.
func (m *Meter) Row() *Row { return m.row }

// BeginWait records that a caller on the given worker starts to wait for the lock.
func (m *Meter) BeginWait(on reading.WorkerID, now int64) Wait { return m.row.beginWait(m, on, now) }

// Acquire counts an acquisition, and reports whether its hold should be timed.
func (m *Meter) Acquire() (timed bool) {
	return m.acquired.Add(1)+Tick() >= m.due
}

// Join counts an acquisition that shares a hold in progress. Calls may overlap.
func (m *Meter) Join() { m.joined.Add(1) }

func (m *Meter) acquisitions() int64 { return m.acquired.Load() + m.joined.Load() }

// BeginHold starts to time the hold that the caller has just acquired.
func (m *Meter) BeginHold(holder goruntime.ID, serial int64) {
	m.mu.Lock()
	m.holder, m.serial = holder, serial
	m.timing, m.sampled = true, true
	m.began.Store(clock.Now())
	m.mu.Unlock()
}

// NoticeHold times the rest of an untimed hold that keeps the caller waiting,
// so that sampling never hides a hold that matters. It calls claim, which must
// either make sure that the holder calls EndHold, or return false.
func (m *Meter) NoticeHold(claim func() bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if claim() {
		m.timing, m.sampled = true, false
		m.began.Store(clock.Now())
	}
}

// EndHold ends the timed hold. The caller still holds the lock. If somebody waits
// for it, EndHold returns the time held that this hold stands for, and else 0.
func (m *Meter) EndHold(now int64) (inTheWay int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.held
	if m.endHold(now); m.waiters.Load() == 0 {
		return 0
	}
	return m.held - before
}

func (m *Meter) endHold(now int64) {
	began := m.began.Load()
	hold := max(now-began-clock.ReadCost(), 0)
	m.timing = false
	m.held += hold
	m.budget.Earn(hold)
	if !m.sampled {
		m.noticedTime += hold
		m.due = 0
		return
	}
	// The sample stands for the untimed holds before it. But they cannot have taken
	// more time than there was, and one preempted holder says nothing of them.
	acquired, typical := m.acquired.Load(), m.typicalHold.Load()
	rest := max(began-m.lastEnd-m.noticedTime, 0)
	sample := min(hold, 8*typical+holdPrice)
	m.held += min((acquired-m.lastSample-1)*sample, rest)
	m.lastSample, m.lastEnd, m.noticedTime = acquired, now, 0
	m.typicalHold.Store(typical + (sample-typical)/4)

	m.budget.Earn(rest / restDivisor)
	skip := m.budget.Spend(typical / 4) // a brief hold reads as several times its length
	if m.due = acquired + 1 + skip; skip > 0 {
		m.due += ArmTick(now)
	}
}

// Holder returns what BeginHold was given, while that hold lasts, and else zeros.
func (m *Meter) Holder() (holder goruntime.ID, serial int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.timing || !m.sampled {
		return 0, 0
	}
	return m.holder, m.serial
}

// HoldBegan returns when the latest timed hold began.
func (m *Meter) HoldBegan() int64 { return m.began.Load() }

// TypicalHold returns about how long the recent holds were.
func (m *Meter) TypicalHold() int64 { return m.typicalHold.Load() }

func (m *Meter) holdTime(now int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := m.held
	if m.timing {
		held += max(now-m.began.Load(), 0)
	}
	m.shown = max(m.shown, held)
	return m.shown
}
