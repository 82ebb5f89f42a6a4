// Package sched runs short tasks on a fixed set of pinned threads, and counts
// where their time goes.
//
//	func main() {
//		sched.Main(func(t *sched.Task) error {
//			for _, file := range flag.Args() {
//				t.Apply(func(*sched.Task) { compress(file) })
//			}
//			return nil // Main waits for the tasks
//		})
//	}
//
// [Main] gives a program flags such as --threads and --print-counters. One that
// owns its main function uses [RegisterFlags], or [New] and [Runtime.Run]. A
// library needs only a context, for [Run] and for the loops of package par.
//
// A task starts more with [Task.Apply], or with [Apply], which allocates nothing.
// [Fork] and [Join] split work in two and wait for it, and [Async] returns a [Future].
//
// One rule shapes the API: spawning takes a *Task, while waiting takes a
// context, or nothing, and works from tasks and goroutines alike. A task that
// waits here or in package lock is suspended and frees its worker. One that blocks
// on a channel, a sync.Mutex or I/O goes on as a goroutine, and its worker without it.
package sched

// This is the API, with the fast paths that must inline. The scheduler is package internal/engine.
