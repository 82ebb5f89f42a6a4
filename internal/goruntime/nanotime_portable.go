//go:build purego

package goruntime

import (
	"syscall"
	"time"
)

var processStart = time.Now()

// Nanotime reads the monotonic clock, or the wall clock in a testing/synctest bubble,
// where package time is fake and has no monotonic reading.
func Nanotime() int64 {
	if now := time.Now(); now != now.Round(0) { //nolint:staticcheck,revive // != also compares the monotonic readings
		return int64(now.Sub(processStart))
	}
	var wall syscall.Timeval
	_ = syscall.Gettimeofday(&wall) // fails only for a bad address
	return wall.Nano() - processStart.UnixNano()
}
