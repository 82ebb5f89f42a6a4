package measure

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"go.uber.org/atomic"
)

// A Ledger joins the accounts of one runtime. It pairs idle workers with tasks
// that are suspended on a lock or detached from their workers, one to one. A paired
// worker's idle time goes to that lock, or is lent to that task. The ledger never leaves both a
// worker and a task unpaired.
//
// Ordering: a worker writes its idle flag, then reads waiting; Add writes
// waiting, then reads the flags. At least one sees the other. So workers need
// not take mu while no task waits for a lock.
type Ledger struct {
	Now      func() int64 // the clock
	accounts []*Account   // fixed before the workers start

	reading  sync.Mutex // makes readers take turns, and guards the next two
	credited int64      // of detached tasks' time, to workers
	surplus  int64      // of it, to no worker

	divideAt atomic.Int64 // when lent time is stale; written under reading

	waiting  atomic.Int32 // the claims added and not removed; written under mu
	mu       sync.Mutex   // taken before an Account's
	unpaired []*Claim
	random   rand.PCG
}

// A Claim stands for one task that would use a worker. Ledger.mu guards it.
type Claim struct {
	lock   *Row     // that it waits for; nil if it is detached
	worker *Account // nil while unpaired
	index  int      // in Ledger.unpaired
}

// Add records that a task waits for a lock or, if that is nil, runs detached, until Remove.
func (l *Ledger) Add(c *Claim, lock *Row) {
	if lock == nil {
		l.divideIfStale()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting.Inc()
	c.lock = lock
	l.place(c)
}

// Remove undoes Add.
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

// Settle must be called now and then, for a task may block and go on while no worker changes its state.
func (l *Ledger) Settle() {
	if l.waiting.Load() > 0 {
		l.divideIfStale()
	}
}

func (l *Ledger) idlenessChanged(a *Account) {
	if l.waiting.Load() == 0 {
		return
	}
	l.divideIfStale()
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
	// While others are listed, a free worker is on its way to idlenessChanged, so a convoy needs no scan.
	if len(l.unpaired) == 0 {
		if i := slices.IndexFunc(l.accounts, func(a *Account) bool { return a.claim == nil && a.idle.Load() }); i >= 0 {
			l.accounts[i].pairWith(c)
			return
		}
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
	c := l.unpaired[rand.New(&l.random).IntN(len(l.unpaired))]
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
	a.advance(a.ledger.Now())
	a.culprit, a.lending = lock, c != nil && lock == nil
	a.mu.Unlock()
}

// divideIfStale is called where lending may begin or end. Were lent time divided only by readers,
// what a task ran beside busy workers would cancel what it blocked idle ones for, however much later.
func (l *Ledger) divideIfStale() {
	const staleAfter = int64(25 * time.Millisecond)
	now := l.Now()
	if now < l.divideAt.Load() || !l.reading.TryLock() {
		return
	}
	defer l.reading.Unlock()
	detached := l.readExternal(nil)
	l.lockAccounts()
	l.divideLent(detached)
	for _, a := range l.accounts {
		a.mu.Unlock()
	}
	// With very many tasks this takes long, so it is held to a hundredth of the time.
	l.divideAt.Store(now + staleAfter + min(100*(l.Now()-now), int64(time.Second)))
}

// divideLent settles the time that idle workers have lent to detached tasks, which have run for
// ran in all. As far as those ran, they stood in for the workers; for the rest they held them
// blocked. It returns how much they have run beside busy workers.
func (l *Ledger) divideLent(ran int64) (surplus int64) {
	var lent int64
	for _, a := range l.accounts {
		lent += a.lent
	}
	due := max(ran-l.credited-l.surplus, 0)
	for _, a := range l.accounts {
		if a.lent == 0 {
			continue
		}
		share := min(int64(float64(due)*float64(a.lent)/float64(lent)), a.lent, due)
		a.times.Task += share
		a.times.Blocked += a.lent - share
		l.credited += share
		due, lent, a.lent = due-share, lent-a.lent, 0
	}
	// A sample can run ahead of the time that it stands for, so a little waits for the next reading.
	if l.waiting.Load() > 0 {
		due = max(due-int64(10*time.Millisecond), 0)
	}
	l.surplus += due
	return l.surplus
}
