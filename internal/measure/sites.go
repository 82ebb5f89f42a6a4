package measure

import (
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxSites is how many lines of one name are told apart, for waits and for
	// holds each. Further ones share [Overflow].
	MaxSites = 16

	// freeSites is how many of the first spans are sampled however short.
	freeSites = 256
	// siteEvery is the wall time that pays for walking one stack.
	siteEvery = int64(time.Millisecond)
	// maxLevel keeps a period from overflowing.
	maxLevel = 56
)

// Sites splits the time of some spans by the source line that ended them.
//
// A span shorter than a period is sampled with a chance of its length to the
// period, and then stands for the whole period. So the sums are unbiased, whatever
// the period does.
type Sites struct {
	// paidUntil is when the samples so far will have been paid for, the free ones
	// included. For each one that is owed beyond those, the period doubles. Only a
	// sample writes it, so the spans that are passed over share no write.
	paidUntil atomic.Int64

	mu     sync.Mutex
	nanos  map[string]int64
	shared bool // a reading has nanos, so it must be copied before a change
}

// WaitSites returns the lines that waited for the row's locks.
func (r *Row) WaitSites() *Sites { return &r.waitSites }

// HoldSites returns the lines that ended holds for which others waited.
func (r *Row) HoldSites() *Sites { return &r.holdSites }

// Sample returns the time that a span stands for, or 0 if it is passed over. The
// caller then finds its line and calls Add.
func (s *Sites) Sample(span, now int64) (weight int64) {
	if span <= 0 {
		return 0
	}
	paidUntil := s.paidUntil.Load()
	owed := (paidUntil-now)/siteEvery - freeSites
	if weight = thin(span, 1<<min(max(owed, 0), maxLevel)); weight > 0 {
		s.paidUntil.Store(max(paidUntil, now) + siteEvery) // if two race, one is free
	}
	return weight
}

// thin returns 0 or at least period, and span on average.
func thin(span, period int64) int64 {
	switch {
	case span >= period:
		return span
	case rand.Int64N(period) < span:
		return period
	}
	return 0
}

// Add charges a weight from Sample to a line.
func (s *Sites) Add(site string, weight int64) {
	site = strings.ReplaceAll(site, " ", "_") // it must be what follows the last " at " of a counter's name
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shared || s.nanos == nil {
		own := make(map[string]int64, len(s.nanos))
		maps.Copy(own, s.nanos)
		s.nanos, s.shared = own, false
	}
	if s.nanos[site] == 0 && len(s.nanos) >= MaxSites {
		site = Overflow
	}
	s.nanos[site] += weight
}

func (s *Sites) read() map[string]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shared = true
	return s.nanos
}
