package locality

import (
	"sync"

	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A Stopwatch adds up spans of time that may overlap. The zero value is ready.
type Stopwatch struct {
	mu          sync.Mutex // the clock is read under it, so that the total never falls
	begun, open int64
	total, asOf int64
}

// Begin starts a span. End must follow, once.
func (s *Stopwatch) Begin() { s.advance(1, +1) }

// End ends a span.
func (s *Stopwatch) End() { s.advance(0, -1) }

// Read returns the spans that have begun, and their time so far.
func (s *Stopwatch) Read() reading.NetworkWait { return s.advance(0, 0) }

func (s *Stopwatch) advance(begun, opened int64) reading.NetworkWait {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := max(clock.Now(), s.asOf)
	s.total += s.open * (now - s.asOf)
	s.begun, s.open, s.asOf = s.begun+begun, s.open+opened, now
	return reading.NetworkWait{Count: s.begun, Time: s.total}
}
