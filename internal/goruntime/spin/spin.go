// Package spin waits for moments too short to give up the CPU.
package spin

import "github.com/spindle/spindle/internal/measure/clock"

// For burns the given nanoseconds without touching shared memory, and returns
// the time at its end.
func For(nanos int64) (now int64) {
	for end := clock.Now() + nanos; ; {
		pause()
		if now = clock.Now(); now >= end {
			return now
		}
	}
}
