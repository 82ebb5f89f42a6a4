//go:build race

package goruntime

import (
	"runtime"
	"unsafe"
)

// Race says whether the race detector is built in.
const Race = true

// Release orders what the caller has done before each later Acquire of the same address.
func Release[T any](address *T) { runtime.RaceReleaseMerge(unsafe.Pointer(address)) }

// Acquire is the other half of Release.
func Acquire[T any](address *T) { runtime.RaceAcquire(unsafe.Pointer(address)) }

// Unordered calls f, and hides from the race detector that f synchronizes.
func Unordered(f func()) {
	runtime.RaceDisable()
	defer runtime.RaceEnable()
	f()
}
