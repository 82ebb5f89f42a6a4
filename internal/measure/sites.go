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
	// sitePrice is the time waited or held that pays for walking one stack.
	sitePrice = int64(50 * time.Microsecond)
	// siteEvery is the wall time that must pay for it too: among many waiters, all
	// waits are long.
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
	spent atomic.Bool // the free samples are used up; written under mu

	mu      sync.Mutex
	samples int64
	// The period is 2^level ns. Each sample doubles it and each siteEvery halves it.
	// Levels below zero are samples saved up.
	level    int64
	halvedAt int64
	nanos    map[string]int64
	shared   bool // a reading has nanos, so it must be copied before a change
}

// WaitSites returns the lines that waited for the row's locks.
func (r *Row) WaitSites() *Sites { return &r.waitSites }

// HoldSites returns the lines that ended holds for which others waited.
func (r *Row) HoldSites() *Sites { return &r.holdSites }

// Sample returns the time that a span stands for, or 0 if it is passed over. The
// caller then finds its line and calls Add.
func (s *Sites) Sample(span, now int64) (weight int64) {
	if s.spent.Load() {
		span = thin(span, sitePrice)
	}
	if span <= 0 {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.samples == 0 {
		s.level, s.halvedAt = -freeSites, now
	}
	if halvings := (now - s.halvedAt) / siteEvery; halvings > 0 {
		s.level = max(s.level-halvings, -freeSites)
		s.halvedAt += halvings * siteEvery
	}
	if weight = thin(span, 1<<max(s.level, 0)); weight > 0 {
		s.level = min(s.level+1, maxLevel)
		if s.samples++; s.samples == freeSites {
			s.spent.Store(true)
		}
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
