package span

import (
	"sync"
	"sync/atomic"

	"github.com/spindle/spindle/internal/measure/clock"
)

// Outside is the name of the time in which a runtime had no task at all. That is
// serial work of the program: it counts as work, and lies on every later path.
const Outside = "(outside tasks)"

var meters atomic.Int32 // how many are open

// Measuring reports whether any runtime of the process is being measured.
func Measuring() bool { return meters.Load() != 0 }

// A Meter measures one runtime.
type Meter struct {
	work    atomic.Int64
	longest Meeting

	// tasks counts those that are queued, running or waiting. It leaves 0 only under
	// mu, so that the time outside tasks is on start before any task begins there.
	tasks atomic.Int64

	mu        sync.Mutex
	start     *Path // of the tasks that come from outside
	idleSince int64 // 0 while there are tasks
	closed    bool
}

// NewMeter returns a meter, which the caller must Start and Close.
func NewMeter() *Meter {
	meters.Add(1)
	return new(Meter)
}

// Start starts the clock, before the first task. The time until then is the
// runtime's own, and would lengthen every path.
func (m *Meter) Start() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.idleSince = max(clock.Now(), 1)
}

// Close stops the meter. Read still works.
func (m *Meter) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bookOutside()
	m.idleSince, m.closed = 0, true
	meters.Add(-1)
}

// Spawn counts a task that the caller spawns, and returns the path that it starts on.
func (m *Meter) Spawn() *Path {
	if t := Own(); t != nil && t.meter == m && t.open {
		m.tasks.Add(1)
		return Here()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bookOutside()
	m.idleSince = 0
	m.tasks.Add(1)
	return m.start
}

// Done is called when a task has ended.
func (m *Meter) Done() {
	if m.tasks.Add(-1) > 0 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tasks.Load() == 0 && m.idleSince == 0 && !m.closed {
		m.idleSince = clock.Now()
	}
}

func (m *Meter) bookOutside() {
	if m.idleSince == 0 {
		return
	}
	now := max(clock.Now(), m.idleSince)
	m.work.Add(now - m.idleSince)
	m.start, m.idleSince = m.longest.Longest().extended(m, Outside, now-m.idleSince), now
	m.longest.Add(m.start)
}

// Read returns the work and the longest path. They leave out what a running task
// has done since it last spawned or waited.
func (m *Meter) Read() (work int64, longest *Path) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bookOutside()
	longest = m.longest.Longest()
	return m.work.Load(), longest
}
