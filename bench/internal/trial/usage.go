package trial

import (
	"runtime"
	"time"
)

// A Usage is what a piece of work took.
type Usage struct {
	Wall, CPU time.Duration
	Peak      int64 // resident bytes of the process, inputs included
}

// Measure collects the garbage that preparations left, and then runs work. Outside Unix it gives only Wall.
func Measure(work func()) Usage {
	runtime.GC()
	before, _ := resources()
	start := time.Now()
	work()
	wall := time.Since(start)
	after, peak := resources()
	return Usage{wall, after - before, peak}
}
