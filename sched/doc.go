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
// on a channel, a sync.Mutex or I/O keeps its worker, and a spare stands in a few
// milliseconds later; [Blocking] avoids that.
package sched

// Reading order: task.go, spawn.go and frame.go (how a task is queued), serve.go (how
// it is run), find.go, steal.go and idle.go (how it is found), suspend.go (how it
// waits), scope.go and label.go (how a Run ends), worker.go, runtime.go and close.go
// (start and stop). All the other files build on those.
