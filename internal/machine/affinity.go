package machine

// This file pins goroutines to CPUs, and reads their threads' CPU time.
// It works on Linux; elsewhere [Allowed] says that it does not.

// CPUTime is what the kernel has charged a thread, in nanoseconds.
type CPUTime struct{ User, System int64 }

// Turns is how the kernel has scheduled a thread.
type Turns struct {
	Count   int64 // times that it was put on the CPU
	Delay   int64 // nanoseconds for which it was runnable and did not run
	Missing error // why the kernel does not tell
}

// CPU returns the one CPU that the thread is pinned to, or -1 if it has several.
func (t *Thread) CPU() int {
	if cpus := t.CPUs(); len(cpus) == 1 {
		return cpus[0]
	}
	return -1
}
