// Package par runs loops, reductions, sorts and groups of functions in parallel.
//
//	sums, err := par.Map(ctx, blocks, sha256.Sum256)
//
// Begin with [For], [Map] or [Sort]. They need only a context, and run on its runtime
// (see [sched.WithRuntime]), else on the calling task's, else on the default one,
// which starts on demand and ends when idle. So a library can use them, and they nest.
//
// The names are regular. A Try form takes a function that gets a context and can
// fail, and stops at the first error. A Seq form reads an [iter.Seq] in bounded memory.
//
// Every call keeps these promises:
//
//   - It never returns while work that it started is running.
//   - A nil error means that every element was processed. Otherwise the error is
//     the first that a function returned, the cause of the context,
//     [sched.ErrClosed], or one that names a mistake in the arguments.
//   - If a function panics, the caller panics with a [*sched.PanicError] once the parts
//     that had started have ended. After a [runtime.Goexit] it exits likewise.
//   - About one function runs at a time for each worker, and never more than two, even if
//     they block or loops are nested. [Limit] sets another width, for I/O.
//
// The main hazard is that a loop only allows parallelism. Its iterations may run
// one after another, so they must not wait for each other. Those of a [Group] may.
package par

// Reading order: loop.go, reduce.go, sort.go, stream.go (the Seq forms), group.go,
// pipeline.go, bykey.go, oncemap.go.
