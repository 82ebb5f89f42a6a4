//go:build unix

package procstat

import (
	"golang.org/x/sys/unix"

	"github.com/spindle/spindle/internal/reading"
)

func readUsage(into *reading.System) {
	var used unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_SELF, &used)
	into.Set(reading.CPUUser, used.Utime.Nano(), err)
	into.Set(reading.CPUSystem, used.Stime.Nano(), err)
	into.Set(reading.VoluntarySwitches, widen(used.Nvcsw), err)
	into.Set(reading.InvoluntarySwitches, widen(used.Nivcsw), err)
}

// widen takes a C long.
func widen[T int32 | int64](n T) int64 { return int64(n) }
