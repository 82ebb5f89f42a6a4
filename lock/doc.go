// Package lock has the locks and signals of package sync, and a few more, in a
// form that tasks and goroutines can share and that reports how long callers
// were made to wait.
//
// A task of package sched that waits here is suspended, and its worker runs
// other tasks. An ordinary goroutine blocks. No runtime is needed.
//
// Begin by writing lock for sync: [Mutex], [RWMutex], [Cond], [Once] and
// [WaitGroup] keep their twins' methods, zero values and memory ordering.
// [Semaphore], [Event], [Latch], [Barrier] and [Chan] complete the set.
//
// # Counters
//
// Mutex, RWMutex and Semaphore report under /locks, and the workers that they
// leave idle are blamed on them. The rest report under /waits. Each reports by
// its name, or else by the file and line of its first wait. Every type has a
// constructor whose optional last argument is the name, and SetName for a field or
// a variable.
// Read the result with package counters or --print-counters.
//
// # Contexts
//
// A call whose context is done takes and sends nothing, and returns
// [context.Cause], even if it need not have waited. Only a wait for something that
// has already happened, such as an Event, succeeds all the same. Calls without a
// context wait on when their task's Run is cancelled.
//
// A method whose name begins with Try never waits.
//
// Misuse panics with a message that names the mistake.
package lock

// Reading order: mutex.go (the state word) and contention.go (waiting for it);
// spin.go (waiting without sleeping);
// permits.go (under Semaphore and RWMutex); waiting.go (under the signals);
// name.go (how each gets its row).
