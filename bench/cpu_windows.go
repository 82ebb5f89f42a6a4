package main

import (
	"time"

	"golang.org/x/sys/windows"
)

// processCPU advances only by scheduler ticks here, so a short stretch reads coarsely.
func processCPU() time.Duration {
	var created, exited, kernel, user windows.Filetime
	if err := windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user); err != nil {
		panic("read the process CPU clock: " + err.Error())
	}
	// Nanoseconds takes a Filetime for a date, so its epoch has to be taken off again.
	epoch := new(windows.Filetime).Nanoseconds()
	return time.Duration(kernel.Nanoseconds() - epoch + user.Nanoseconds() - epoch)
}
