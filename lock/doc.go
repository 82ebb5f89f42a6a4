// Package lock has a mutex and an event that tasks and goroutines can share,
// and that report how long they made their callers wait.
//
// A task of package sched that waits here is suspended, and its worker runs
// other tasks. An ordinary goroutine blocks, as it does in package sync. No
// runtime is needed.
//
// Begin with [NewMutex], and read the result under /locks with package counters
// or --print-counters.
//
// Reading order: mutex.go (the state word), contention.go (waiting for it),
// event.go.
package lock
