// Package spindle is the front page of Spindle, a task-parallel runtime that tells you
// where the time went. It declares nothing; import the packages below it.
//
//   - [sched] has tasks, fork-join and futures. Begin with [sched.Main], which gives a
//     program the flags --threads, --print-counters and --explain.
//   - [par] has parallel loops, reductions and sorts, and needs only a context.
//   - [lock] has mutexes and signals that are measured, and that suspend a task.
//   - [counters] reads the measurements from code.
package spindle

import (
	// "go get" records the checksums that the named package needs. These imports make the
	// module's path enough for a program that uses any of the four.
	_ "github.com/spindle/spindle/counters"
	_ "github.com/spindle/spindle/lock"
	_ "github.com/spindle/spindle/sched"
	_ "github.com/spindle/spindle/sched/par"
)
