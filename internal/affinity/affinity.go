// Package affinity pins goroutines to CPUs, and reads their threads' CPU time.
// It works on Linux; elsewhere [Allowed] says that it does not.
package affinity

// CPUTime is what the kernel has charged a thread, in nanoseconds.
type CPUTime struct{ User, System int64 }
