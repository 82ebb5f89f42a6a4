//go:build purego

package goruntime

// CanSpin reports whether a sync.Mutex would spin here. This build cannot tell
// whether other goroutines want the processor, so it takes them to.
func CanSpin() bool { return false }
