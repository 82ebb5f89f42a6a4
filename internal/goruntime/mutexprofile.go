//go:build !purego && !go1.27

package goruntime

import _ "unsafe" // for go:linkname

// MutexProfiled says whether this build can add to Go's mutex profile.
const MutexProfiled = true

// Go 1.26 is the last release that exports this name.
//
//go:linkname mutexEvent sync.event
func mutexEvent(cycles int64, skip int)

// The runtime's source promises to keep this name and signature.
//
//go:linkname cyclesPerSecond runtime/pprof.runtime_cyclesPerSecond
func cyclesPerSecond() int64

// ProfileContention charges the time that others have waited to the caller's
// stack in Go's mutex profile, which samples it as it does a sync.Mutex's.
func ProfileContention(nanos int64) {
	mutexEvent(int64(float64(nanos)*float64(cyclesPerSecond())/1e9), 2)
}
