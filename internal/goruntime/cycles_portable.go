//go:build !amd64 || purego

package goruntime

// HasCycles says whether this build can read the CPU's cycle counter.
const HasCycles = false

// Cycles counts nanoseconds here.
func Cycles() uint64 { return uint64(Nanotime()) }
