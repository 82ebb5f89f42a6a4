package measure

import (
	"math/rand/v2"
	"time"

	"github.com/spindle/spindle/internal/measure/clock"
)

// A Stamp marks a queued task whose wait is being timed. It holds the time, and
// how many tasks this one stands for. The zero Stamp is none.
type Stamp uint64

// Marked is a bit of a stamp that its user may set, even in one that is none.
const Marked Stamp = 1

const (
	weightBits = 13 // hold the longest row, and the mark; waits of over 13 days wrap
	// stampPrice is the time between two spawns that pays for a stamp.
	stampPrice = int64(80 * time.Microsecond)
)

// newStamp returns a stamp for a task that is queued now.
func newStamp(now, weight int64) Stamp { return Stamp(now<<weightBits | weight<<1) }

// SharedStamp returns the stamp of a task that joins a shared queue of some length.
// In a long one, most go without.
func SharedStamp(length int64) Stamp {
	const row = 32
	switch {
	case !Timing:
	case length < row:
		return newStamp(clock.Now(), 1)
	case rand.Uint32()%row == 0:
		return newStamp(clock.Now(), row)
	}
	return 0
}

// A queueTimer picks the tasks that get a stamp: all of them while a worker spawns
// slowly, and else one in a row of random length.
type queueTimer struct {
	// The worker's alone.
	unstamped int64 // how many more tasks go without
	row       int64 // what unstamped began at
	latest    int64 // the time of the latest stamp
	budget    Budget

	// Guarded by Account.mu.
	wait     float64
	dequeued int64
}

// Stamp returns the stamp of the next task that the worker spawns, often none.
func (a *Account) Stamp() Stamp {
	if a.Unstamped(1) == 1 {
		return 0
	}
	return a.stamp()
}

// Unstamped returns how many of the next n tasks may go without a stamp, and counts
// them as spawned. A negative n gives some back.
func (a *Account) Unstamped(n int64) int64 {
	if Timing {
		n = min(n, a.queue.unstamped)
		a.queue.unstamped -= n
	}
	return n
}

func (a *Account) stamp() Stamp {
	q := &a.queue
	now, weight := a.ledger.Now(), q.row+1
	// A pause buys no run of stamps, which would favor the first tasks of a burst.
	elapsed := now - q.latest
	q.budget.Earn(min(elapsed, 2*weight*stampPrice))
	q.row = q.budget.Spend(elapsed / weight)
	q.unstamped, q.latest = q.row, now
	return newStamp(now, weight)
}

// Dequeue records the wait of a task, if that has a stamp, and takes the stamp off.
func (a *Account) Dequeue(s *Stamp, now int64) {
	stamp := *s &^ Marked
	if stamp == 0 {
		return
	}
	weight := int64(stamp&(1<<weightBits-1)) >> 1
	waited := max(int64(newStamp(now, weight)-stamp)>>weightBits, 0)
	*s = 0
	a.mu.Lock()
	a.queue.wait += float64(waited) * float64(weight)
	a.queue.dequeued += weight
	a.mu.Unlock()
}
