//go:build unix

package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// processCPU reads a clock that counts nanoseconds, not scheduler ticks.
func processCPU() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now); err != nil {
		panic("read the process CPU clock: " + err.Error())
	}
	return time.Duration(now.Nano())
}
