package measure

import (
	"math/rand/v2"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/spindle/spindle/internal/measure/clock"
)

// A Ledger joins the accounts of one runtime. It pairs idle workers with tasks
// that are suspended on a lock, one to one, and a paired worker's idle time
// goes to that lock. It never leaves both a worker and a task unpaired.
//
// Ordering: a worker writes its idle flag, then reads waiting; Add writes
// waiting, then reads the flags. At least one sees the other. So workers need
// not take mu while no task waits for a lock.
type Ledger struct {
	accounts []*Account // fixed before the workers start

	waiting  atomic.Int32 // the claims added and not removed; written under mu
	mu       sync.Mutex   // taken before an Account's
	unpaired []*Claim
}

// A Claim stands for one task that is suspended on a lock. Ledger.mu guards it.
type Claim struct {
	lock   *Row
	worker *Account // nil while unpaired
	index  int      // in Ledger.unpaired
}

// Waiting returns how many tasks are suspended on a lock.
func (l *Ledger) Waiting() int { return int(l.waiting.Load()) }

// Add records that a task waits for a lock, until Remove.
func (l *Ledger) Add(c *Claim, lock *Row) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting.Inc()
	c.lock = lock
	l.place(c)
}

// Remove records that the task runs again.
func (l *Ledger) Remove(c *Claim) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := c.worker; a != nil {
		c.worker = nil
		a.pairWith(l.anyUnpaired())
	} else {
		l.unlist(c)
	}
	l.waiting.Dec()
}

func (l *Ledger) idlenessChanged(a *Account) {
	if l.waiting.Load() == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch c, idle := a.claim, a.idle.Load(); {
	case idle && c == nil && len(l.unpaired) > 0:
		a.pairWith(l.anyUnpaired())
	case !idle && c != nil:
		a.pairWith(nil)
		l.place(c)
	}
}

// place pairs a claim with an idle worker if one is free, and else lists it.
func (l *Ledger) place(c *Claim) {
	if i := slices.IndexFunc(l.accounts, func(a *Account) bool { return a.claim == nil && a.idle.Load() }); i >= 0 {
		l.accounts[i].pairWith(c)
		return
	}
	c.worker, c.index = nil, len(l.unpaired)
	l.unpaired = append(l.unpaired, c)
}

// anyUnpaired takes a claim off the list, or returns nil. It picks at random, so
// that locks share the blame in proportion to their waiters.
func (l *Ledger) anyUnpaired() *Claim {
	if len(l.unpaired) == 0 {
		return nil
	}
	c := l.unpaired[rand.IntN(len(l.unpaired))]
	l.unlist(c)
	return c
}

func (l *Ledger) unlist(c *Claim) {
	end := len(l.unpaired) - 1
	last := l.unpaired[end]
	l.unpaired[c.index], last.index = last, c.index
	l.unpaired[end] = nil
	l.unpaired = l.unpaired[:end]
}

// pairWith sends the account's idle time to c's lock from now on, or to no lock
// if c is nil.
func (a *Account) pairWith(c *Claim) {
	var lock *Row
	if a.claim = c; c != nil {
		c.worker, lock = a, c.lock
	}
	a.mu.Lock()
	a.advance(clock.Now())
	a.culprit = lock
	a.mu.Unlock()
}
