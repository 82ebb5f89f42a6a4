//go:build !purego

package clock

import _ "unsafe" // for go:linkname

// monotonic is real time even in a testing/synctest bubble, where package
// time is not.
//
//go:linkname monotonic runtime.nanotime
func monotonic() int64
