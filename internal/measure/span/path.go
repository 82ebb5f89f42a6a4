// Package span measures a program's work, the time in all its tasks, and its span,
// the longest chain of that time in which each step needs the one before.
//
// Each running task carries the longest chain that leads to where it is. A child
// starts with its parent's; whoever waits for others goes on with the longest of
// theirs and its own. None of that depends on which worker ran what, or when.
package span

import (
	"slices"
	"sync/atomic"
)

// A Path is a chain of work. It never changes. Nil is the empty one.
type Path struct {
	meter  *Meter // a lock or a future may carry a path to another's tasks, where it means nothing
	length int64
	shares []share // add up to length
}

// A share is the part of a path that tasks of one name account for.
type share struct {
	name  string
	nanos int64
}

// Length returns the time on the path.
func (p *Path) Length() int64 {
	if p == nil {
		return 0
	}
	return p.length
}

// Shares returns the time on the path by name of task.
func (p *Path) Shares() map[string]int64 {
	byName := map[string]int64{}
	if p != nil {
		for _, s := range p.shares {
			byName[s.name] = s.nanos
		}
	}
	return byName
}

func (p *Path) extended(m *Meter, name string, nanos int64) *Path {
	if nanos <= 0 {
		return p
	}
	longer := &Path{meter: m, length: p.Length() + nanos}
	if p != nil {
		longer.shares = slices.Clone(p.shares)
	}
	if i := slices.IndexFunc(longer.shares, func(s share) bool { return s.name == name }); i >= 0 {
		longer.shares[i].nanos += nanos
	} else {
		longer.shares = append(longer.shares, share{name, nanos})
	}
	return longer
}

// A Meeting keeps the longest of the paths that reach it. The zero value has none.
type Meeting struct{ longest atomic.Pointer[Path] }

// Longest returns the longest path so far.
func (m *Meeting) Longest() *Path { return m.longest.Load() }

// Add brings a path to the meeting.
func (m *Meeting) Add(p *Path) {
	for p != nil {
		if old := m.Longest(); old.Length() >= p.length && old.meter == p.meter || m.longest.CompareAndSwap(old, p) {
			return
		}
	}
}

// Arrive brings the calling task's path, if it is being measured.
func (m *Meeting) Arrive() {
	if Measuring() {
		m.Add(Here())
	}
}

// Leave has the calling task depend on all that have arrived.
func (m *Meeting) Leave() { Follow(m.Longest()) }
