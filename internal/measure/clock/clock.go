// Package clock is the time base of every counter: nanoseconds since the
// process started, cheap enough to read around a task.
package clock

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// A scale turns cycle counts into nanoseconds, going on from one reading of
// the monotonic clock so that the change of source makes no step.
type scale struct {
	cycles     uint64
	nanos      int64
	perCycle32 uint64 // nanoseconds per cycle, times 2^32
}

var (
	epoch      = monotonic()
	cycleScale atomic.Pointer[scale] // set at most once, by Choose
	readCost   atomic.Int64          // set once, by Choose
)

// Now returns the nanoseconds since the process started. Readings taken on
// different CPUs may disagree by some nanoseconds, so callers clamp
// differences at zero.
func Now() int64 {
	s := cycleScale.Load()
	if s == nil {
		return monotonic() - epoch
	}
	hi, lo := bits.Mul64(cycles()-s.cycles, s.perCycle32)
	return s.nanos + int64(hi<<32|lo>>32)
}

// InBubble reports whether the caller is in a testing/synctest bubble, where
// package time is fake and has no monotonic reading. Now is real even there.
func InBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck,revive // == also compares the monotonic readings
}

// ReadCost returns what two calls of Now in a row measure, or 0 before the
// clock is chosen. It is the part of a short measurement that the clock itself took.
func ReadCost() int64 { return readCost.Load() }

// measureScale compares the clocks at both ends of a baseline. Each end is known to
// some 20 ns, so half a millisecond gives the rate to about 0.01%.
func measureScale(baseline time.Duration) *scale {
	firstCycles, firstNanos := readBoth()
	for monotonic()-firstNanos < int64(baseline) {
		continue
	}
	lastCycles, lastNanos := readBoth()
	perCycle := float64(lastNanos-firstNanos) / float64(lastCycles-firstCycles)
	// The origin lies in the past, so that no CPU reads a count below it.
	return &scale{cycles: firstCycles, nanos: firstNanos - epoch, perCycle32: uint64(perCycle * (1 << 32))}
}

// readBoth reads the two clocks at one instant. Of several tries it keeps the
// one that was disturbed least.
func readBoth() (cycleCount uint64, nanos int64) {
	tightest := uint64(math.MaxUint64)
	for range 16 {
		before := cycles()
		now := monotonic()
		if gap := cycles() - before; gap < tightest {
			tightest, cycleCount, nanos = gap, before+gap/2, now
		}
	}
	return cycleCount, nanos
}

func measureReadCost() int64 {
	const reads = 32
	best := int64(math.MaxInt64)
	for range 4 {
		start := Now()
		for range reads - 1 {
			Now()
		}
		best = min(best, (Now()-start)/reads)
	}
	return max(best, 0)
}
