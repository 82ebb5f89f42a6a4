//go:build unix

package snapshot

import (
	"golang.org/x/sys/unix"

	"github.com/spindle/spindle/internal/measure/reading"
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
