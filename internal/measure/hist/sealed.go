package hist

// Sealed hides Counts in the public type that embeds it. It exports nothing, so
// the module's packages can make and open a counters.Histogram, and users cannot.
type Sealed struct{ counts Counts }

func (s *Sealed) seal() *Sealed { return s }

type sealer interface{ seal() *Sealed }

// Seal wraps a distribution, as in Seal[counters.Histogram](c).
func Seal[S any, P interface {
	*S
	sealer
}](c Counts) *S {
	s := new(S)
	P(s).seal().counts = c
	return s
}

// Open returns the distribution.
func Open(s sealer) Counts { return s.seal().counts }
