//go:build !purego

package goruntime

import _ "unsafe" // for go:linkname

// The runtime's source promises to keep this name and signature.
//
//go:linkname canSpin sync.runtime_canSpin
func canSpin(round int) bool

// CanSpin reports whether a sync.Mutex would spin here: another processor is at
// work, and no goroutine is queued on the caller's.
func CanSpin() bool { return canSpin(0) }
