//go:build (amd64 || arm64) && !purego

package goruntime

import "unsafe"

// A frameRecord is what a frame pointer points to.
type frameRecord struct {
	caller   *frameRecord // nil in a goroutine's first frame
	returnPC uintptr
}

func framePointer() unsafe.Pointer

// ReturnAddresses fills pcs from the caller's own return address outwards, and
// with zeros if the stack ends. It follows frame pointers, which takes a
// hundredth of the time of runtime.Callers. Inlined calls have no entry.
//
//go:noinline
func ReturnAddresses(pcs *[8]uintptr) {
	*pcs = [8]uintptr{}
	frame := (*frameRecord)(framePointer()).caller
	for i := 0; i < len(pcs) && frame != nil; i++ {
		pcs[i], frame = frame.returnPC, frame.caller
	}
}

// CurrentIfCheap is [Current] where that takes nanoseconds, and 0 elsewhere.
func CurrentIfCheap() ID { return Current() }
