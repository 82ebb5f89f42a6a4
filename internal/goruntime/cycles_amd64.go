//go:build !purego

package goruntime

// HasCycles says whether this build can read the CPU's cycle counter.
const HasCycles = true

// Cycles reads the TSC.
func Cycles() uint64
