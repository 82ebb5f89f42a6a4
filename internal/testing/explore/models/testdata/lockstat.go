// Package lockstat stands in for the real one while the mutex is explored. It
// keeps no figures, but checks that each timed hold begins and ends once.
package measure

import (
	"github.com/spindle/spindle/internal/goruntime"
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
	row    *Row
	mu     explore.Mutex
	timing bool
}

func Attach[T any](r *Row, _ *T) *Meter { return &Meter{row: r} }

func (m *Meter) Row() *Row                            { return m.row }
func (*Meter) BeginWait(reading.WorkerID, int64) Wait { return Wait{} }
func (*Meter) HoldBegan() int64                       { return 0 }
func (*Meter) TypicalHold() int64                     { return 0 }

// Acquire has every hold of the mutex called "timed" timed, and no other.
func (m *Meter) Acquire() bool { return m.row.name == "timed" }

func (m *Meter) BeginHold(goruntime.ID, int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.timing = true
}

func (m *Meter) NoticeHold(claim func() bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if claim() {
		explore.Assert(!m.timing, "the hold before a noticed one has ended")
		m.timing = true
	}
}

func (m *Meter) EndHold(int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	explore.Assert(m.timing, "a hold that ends is being timed")
	m.timing = false
	return 0
}
