// Package clock is the time base of every counter: nanoseconds since the
// process started, cheap enough to read around a task. Like Go's monotonic
// clock on Linux, it stands still while the machine is suspended.
package clock

import (
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
)

var (
	epoch    = goruntime.Nanotime()
	current  atomic.Pointer[scale] // nil unless Choose has taken the TSC; Now replaces it when it expires
	readCost atomic.Int64          // set once, by Choose
)

// Now returns the nanoseconds since the process started. Readings taken on
// different CPUs may disagree by some nanoseconds, so callers clamp
// differences at zero.
func Now() int64 {
	s := current.Load()
	if s == nil {
		return goruntime.Nanotime() - epoch
	}
	if now, ok := s.convert(goruntime.Cycles()); ok {
		return now
	}
	return renew(&current, hardware{})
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
