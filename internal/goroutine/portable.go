//go:build !(amd64 || arm64) || purego

package goroutine

import "bytes"

// Current returns the ID of the calling goroutine.
func Current() ID {
	var id ID
	for _, digit := range bytes.TrimPrefix(traceHeader(), []byte("goroutine ")) {
		if digit < '0' || digit > '9' {
			break
		}
		id = id*10 + ID(digit-'0')
	}
	return id
}

// Prepare has nothing to find out in this build.
func Prepare() {}

// LockedToThread reports whether the caller is inside runtime.LockOSThread or
// a callback from C.
func LockedToThread() bool { return lockedByTrace() }

// OwnLabels returns the calling goroutine's labels.
func OwnLabels() Labels { return Labels{&unknownLabels} }
