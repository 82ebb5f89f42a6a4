// Package counters reads what the workers and the locks of a process have
// done, under the names of HPX's performance counters.
//
//	before := counters.Read()
//	work()
//	ns, err := counters.Read().Since(before).Value("/locks/time/wait@queue")
//
// Begin with [Read], or with a runtime's Snapshot method. Ask the [Snapshot]
// for one number with [Snapshot.Value], for many with [Snapshot.Select], or
// for a report with [Snapshot.WriteTo]. [Snapshot.Since] measures one phase of
// a program alone, and [Types] lists what there is to read. A [Reader]
// reads the same counters again and again, with resets and /statistics.
//
// [NewCount], [NewGauge] and [NewTimer] add the program's own counters. Packages
// logs, prom and web export them all, and package explain interprets them.
//
// A name has a type, and may say where (in braces) and which lock or which
// tasks (after @):
//
//	/threads/idle-rate
//	/threads{locality#0/worker-thread#1}/count/cumulative
//	/locks/time/wait@queue
//	/threads/time/cumulative@parse
//
// As in HPX, a "thread" is a task, and "overhead" is all of a worker's time
// outside tasks, idleness included. docs/counters.md is the reference.
package counters

// Reading order: catalog.go (what each counter means), expression.go, name.go
// and instance.go (the grammar), place.go (what the braces stand for), select.go
// (from a name to samples), arithmetics.go and statistics.go (derived counters).
