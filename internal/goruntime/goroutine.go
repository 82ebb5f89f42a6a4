// Package goruntime tells what Go keeps to itself about the calling goroutine:
// which one it is, whether it is locked to its thread, and whether it carries
// profiler labels; and about another, whether it is blocked.
//
// On amd64, arm64 and 386 the answers come from the runtime's g structure in a few
// nanoseconds. Elsewhere they come from a stack trace, in a few microseconds.
package goruntime

import (
	"bytes"
	"runtime"
)

// An ID names a goroutine while it lives. It may be used again afterwards.
// Zero is no goroutine.
type ID uint64

// traceHeader returns the first line of the caller's stack trace, such as
// "goroutine 7 [running, locked to thread]:".
func traceHeader() []byte {
	trace := make([]byte, 128)
	header, _, _ := bytes.Cut(trace[:runtime.Stack(trace, false)], []byte("\n"))
	return header
}

// numberIn returns the goroutine's number in the first line of a trace.
func numberIn(header []byte) (number uint64) {
	for _, digit := range bytes.TrimPrefix(header, []byte("goroutine ")) {
		if digit < '0' || digit > '9' {
			break
		}
		number = number*10 + uint64(digit-'0')
	}
	return number
}

func lockedByTrace() bool {
	return bytes.Contains(traceHeader(), []byte("locked to thread"))
}
