package measure

// This file decides which of a stream of short events are worth the
// cost of reading the clock.

import "math/rand/v2"

// maxSaved bounds how many timings a long event can pay for in advance.
const maxSaved = 1 << 14

// A Budget keeps the cost of timing to a fixed share of the time measured.
// Every event is timed while the events so far have paid for that, so one long
// event buys exact figures for the many short ones behind it.
type Budget struct {
	price   int64 // measured nanoseconds that pay for one timing
	maxSkip int64
	credit  int64
	random  rand.PCG
}

// NewBudget returns a budget that times one event for each price nanoseconds
// earned, and the first free events for nothing. On average it skips no more
// than maxSkip in a row.
func NewBudget(price, free, maxSkip int64) Budget {
	return Budget{price, maxSkip, price * free, *rand.NewPCG(rand.Uint64(), rand.Uint64())}
}

// Earn adds measured time to the budget.
func (b *Budget) Earn(nanos int64) { b.credit = min(b.credit+nanos, b.price*maxSaved) }

// Spend pays for one timing. It returns how many of the next events, of about
// mean nanoseconds each, to leave untimed. The number is random, so that no
// pattern in the events can keep step with it.
func (b *Budget) Spend(mean int64) (skip int64) {
	if b.credit -= b.price; b.credit >= 0 {
		return 0
	}
	b.credit = -b.price // the skipped events pay this off, and no more
	skip = min(b.price/max(mean, 1), b.maxSkip)
	return skip/2 + rand.New(&b.random).Int64N(skip+1)
}
