//go:build !purego

package goruntime

import _ "unsafe" // for go:linkname

// Nanotime reads the monotonic clock. It is real time even in a testing/synctest
// bubble, where package time is not.
func Nanotime() int64 { return runtimeNanotime() }

//go:linkname runtimeNanotime runtime.nanotime
func runtimeNanotime() int64
