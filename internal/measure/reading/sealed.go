package reading

// Sealed hides a Process in the public type that embeds it. It exports nothing, so
// the module's packages can make and open a counters.Snapshot, and users cannot.
type Sealed struct{ process *Process }

func (s *Sealed) seal() *Sealed { return s }

type sealer interface{ seal() *Sealed }

// Seal wraps a reading, as in Seal[counters.Snapshot](p).
func Seal[S any, P interface {
	*S
	sealer
}](p *Process) *S {
	s := new(S)
	P(s).seal().process = p
	return s
}

// Open returns the reading. That of a zero value is empty.
func Open(s sealer) *Process {
	if p := s.seal().process; p != nil {
		return p
	}
	return &Process{}
}
