//go:build !race

package goruntime

// Race says whether the race detector is built in.
const Race = false

// Release does nothing without the race detector.
func Release[T any](*T) {}

// Acquire does nothing without the race detector.
func Acquire[T any](*T) {}

// Unordered calls f.
func Unordered(f func()) { f() }
