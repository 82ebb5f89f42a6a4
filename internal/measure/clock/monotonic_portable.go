//go:build purego

package clock

import (
	"syscall"
	"time"
)

var started = time.Now()

func monotonic() int64 {
	if elapsed := time.Since(started); elapsed >= 0 && !InBubble() {
		return int64(elapsed)
	}
	var wall syscall.Timeval
	_ = syscall.Gettimeofday(&wall) // fails only for a bad address
	return wall.Nano() - started.UnixNano()
}
