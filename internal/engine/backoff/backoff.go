// Package backoff decides how long an idle worker spins before it sleeps, from the
// gaps in its work that it has seen. It reads no clock. Times are nanoseconds.
package backoff

import "time"

const (
	// Memory is how many gaps count. So that many long ones in a row end the spinning,
	// and a pause between two bursts does not.
	Memory = 4

	// glance is the spin after long gaps. It still catches a caller that comes straight
	// back, whose gaps would otherwise always include two wake-ups, and so look long.
	glance = int64(2 * time.Microsecond)
)

// Limits bound a worker's spins. The zero value allows none.
type Limits struct {
	Least int64 // after long gaps
	Usual int64 // after short ones: about what a wake-up costs
	Most  int64 // where the gaps call for more than that
	Short int64 // the longest gap that counts as short
}

// Roomy returns the limits where a spin takes the CPU from nobody. wakeUp is what it
// costs to sleep and be woken.
func Roomy(wakeUp int64) Limits { return Limits{min(glance, wakeUp), wakeUp, 4 * wakeUp, 4 * wakeUp} }

// Tight returns the limits where a spin uses up a quota, or keeps a worker from a CPU.
func Tight(wakeUp int64) Limits {
	return Limits{min(glance, wakeUp/5), wakeUp / 5, wakeUp / 5, 4 * wakeUp}
}

// Gaps is what one worker has seen. The zero value expects short ones.
type Gaps struct {
	latest [Memory]int64
	next   uint8
}

// Add records the time from running out of work to finding more.
func (g *Gaps) Add(gap int64) {
	g.latest[g.next] = gap
	g.next = (g.next + 1) % Memory
}

// Spin returns how long to spin: twice the longest of the recent gaps that were short.
func (g *Gaps) Spin(l Limits) int64 {
	spin := l.Least
	for _, gap := range g.latest {
		if gap <= l.Short {
			spin = max(spin, min(max(2*gap, l.Usual), l.Most))
		}
	}
	return spin
}

// Rare reports whether all recent gaps were longer than a given one.
func (g *Gaps) Rare(than int64) bool {
	for _, gap := range g.latest {
		if gap <= than {
			return false
		}
	}
	return true
}
