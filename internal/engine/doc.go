// Package engine is the scheduler behind packages sched, par and cluster.
//
// A [Runtime] has one or more pools. A [Pool] has a fixed number of workers. A [Worker] is a
// deque and an account, like Go's P; a goroutine, its carrier, resumes one [Runner] on it at a
// time. A runner is a fiber that runs the worker loop, with each task as a plain call.
//
// The way of a task from Apply to its worker's sleep, in reading order:
//
//	sched/apply.go   the fast path, and the frames that hold arguments
//	spawn.go         counting and queueing a task
//	deque/           the queue
//	worker.go        a worker and its carrier
//	runner.go        the worker loop
//	find.go          the order in which it looks for work, and stealing
//	idle.go, sleep/  spinning and sleeping
//
// The rest builds on those, and each part can be read alone:
//
//	label.go, scope.go, run.go    what a task inherits, and how a Run ends
//	suspend.go, fiber/            a task that waits for something of Spindle's
//	detach.go, handoff/           a task that blocks on anything else
//	external.go                   work on plain goroutines
//	monitor.go                    who notices blocks and deadlocks; stuck.go describes them
//	lease.go                      when a worker is pinned
//	fork.go, loop.go, team.go     parallelism that is only allowed, and its width
//	fairness.go, throttle.go      work that would starve, or form a convoy at a lock
//	class*.go, share/             classes of tasks
//	race.go, span.go, profile.go  Go's race detector, work and span, Go's profiler
//	runtime.go, pool.go           start and stop; shared.go starts a runtime on demand
package engine
