package snapshot

import (
	"sync/atomic"

	"github.com/spindle/spindle/internal/measure/reading"
)

// A Member is a process's place in a job.
type Member struct {
	Locality, Localities int
	Network              func() *reading.Network // it is called under the registry's mutex
}

var member atomic.Pointer[Member]

// Join makes every later reading of the process that of a locality.
func Join(m Member) { member.Store(&m) }

// Leave undoes Join.
func Leave() { member.Store(nil) }

// Locality returns the number of the process in its job, or 0 if it is in none.
func Locality() int {
	if m := member.Load(); m != nil {
		return m.Locality
	}
	return 0
}

// Stamp marks a reading that nobody has seen yet as the member's. A nil Member
// leaves it as it is.
func (m *Member) Stamp(p *reading.Process) *reading.Process {
	if m != nil {
		p.Locality, p.Localities, p.Network = m.Locality, m.Localities, m.Network()
	}
	return p
}
