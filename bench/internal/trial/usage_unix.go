//go:build unix

package trial

import (
	"runtime"
	"syscall"
	"time"
)

func resources() (cpu time.Duration, peak int64) {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		panic(err)
	}
	unit := int64(1024)
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()), int64(used.Maxrss) * unit
}
