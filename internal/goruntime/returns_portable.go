//go:build !(amd64 || arm64) || purego

package goruntime

import "runtime"

// ReturnAddresses fills pcs from the caller's own return address outwards, and
// with zeros if the stack ends.
func ReturnAddresses(pcs *[8]uintptr) { clear(pcs[runtime.Callers(3, pcs[:]):]) }

// CurrentIfCheap is [Current] where that takes nanoseconds, and 0 elsewhere.
func CurrentIfCheap() ID { return 0 }
