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
// outside tasks, idleness included. docs/counters.md is the manual.
//
// # Arithmetics
//
// /arithmetics/OPERATION@NAME,NAME,... is one line. An operand that names a total
// gives that total alone, and a wildcard gives each match. Operands of add,
// subtract, mean, median, variance (over n), min and max must agree in their unit;
// seconds beside ns become ns, and % beside 0.01% becomes 0.01%. A division by 0 is
// absent. Constants and histograms are refused. While an operand matches no lock or
// task, subtract, multiply and divide have no line, and the others go on without it.
//
// To nest one in another, put it last or in braces: /arithmetics/divide@{/arithmetics/add@A,B},C.
// In an operand, write a name's comma as \, and its braces as \x7b and \x7d.
//
// # Statistics
//
//	/statistics{BASE}/OPERATION@interval,reset
//	/statistics{BASE}/rolling_OPERATION@interval,window,reset
//
// These need a [Reader], and have a line for each line of the base. The interval is
// milliseconds or a Go duration, from 1 ms to 24 h (1000 unless given); a sample that
// is missed is not made up. The window is up to 65,536 samples (10). With reset 1, each
// sample covers only the time since the one before. As in HPX, stddev divides by n, and
// rolling_stddev by n − 1. A median is exact up to 4,096 samples, and then that of a
// random 4,096.
//
// A resetting read empties the series. While it is empty, the base's present figure
// is its only sample. Unless reset is 1, min and max also cover the figure at each
// read, so the base beside them never lies outside them.
//
// # Differences from HPX
//
//   - {locality#0/worker-thread#1}, {locality#0/pool#default} and {*} work, and a
//     wildcard in the type keeps the instance.
//   - A worker that does not exist, an unknown word in the braces, and an @ on a type
//     that takes none are refused. So is a type of HPX that has no meaning here, with
//     the reason and the nearest type.
//   - A total's average or rate comes from the sums of all its workers, in every pool.
//   - Derived counters nest, keep their units and are not truncated, and /arithmetics
//     never adds a total to its own parts.
package counters

// Reading order: catalog.go (what each counter means), expression.go, name.go
// and instance.go (the grammar), place.go (what the braces stand for), select.go
// (from a name to samples), arithmetics.go and statistics.go (derived counters).
