// Package lockstat stands in for the real one while the mutex is explored. It
// keeps no figures, but checks that each timed hold begins and ends once.
package measure

import (
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/testing/explore"
)

type Table struct{}

var Locks, Signals Table

func (*Table) Row(name string) *Row { return &Row{name} }

type Row struct{ name string }

func (r *Row) Name() string                         { return r.name }
func (r *Row) Row() *Row                            { return r }
func (*Row) BeginWait(reading.WorkerID, int64) Wait { return Wait{} }

type Wait struct{}

func (Wait) End(int64)     {}
func (Wait) Abandon(int64) {}
func (Wait) Began() int64  { return 0 }
func (Wait) Row() *Row     { return nil }

type Sites struct{}

func (*Row) WaitSites() *Sites           { return nil }
func (*Row) HoldSites() *Sites           { return nil }
func (*Sites) Sample(int64, int64) int64 { return 0 }
func (*Sites) Add(string, int64)         {}

type Meter struct {
	row     *Row
	mu      explore.Mutex
	timing  bool
	sampled bool
	ended   bool
}

func Attach[T any](r *Row, _ *T) *Meter { return &Meter{row: r} }

func (m *Meter) Row() *Row                            { return m.row }
func (*Meter) BeginWait(reading.WorkerID, int64) Wait { return Wait{} }
func (*Meter) HoldBegan() int64                       { return 0 }
func (*Meter) Holds() int64                           { return 0 }
func (*Meter) BeginHold()                             {}
func (*Meter) UnprofiledWait(int64) int64             { return 0 }

// TypicalHold is long, which keeps a spin to a few tries.
func (*Meter) TypicalHold() int64 { return 1 << 40 }

// Acquire has every hold of the mutex called "timed" timed, and no other.
func (m *Meter) Acquire() bool { return m.row.name == "timed" }

// Probed has a probe fire during every hold of the mutex called "probed".
func (m *Meter) Probed() bool { return m.row.name == "probed" }

func (m *Meter) Sample(bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.timing, m.sampled = true, true
	return true
}

func (m *Meter) NoticeHold(claim func() bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if claim() {
		explore.Assert(!m.timing || m.sampled, "the hold before a noticed one has ended")
		explore.Assert(!m.Probed() || !m.ended, "of two holds, only the first can be noticed, and not after its end")
		m.timing = true
	}
}

func (m *Meter) EndHold(int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	explore.Assert(m.timing || m.Probed(), "a hold that ends is being timed")
	m.timing, m.sampled, m.ended = false, false, true
	return 0
}
