package main

// targets holds what the project asks of itself. Each is judged on every case
// that it covers and on every worker count.
var targets = []target{
	{"tree", "typed Apply: time over the faster of Rayon and oneTBB",
		timeOver(spindleName, "rayon", "rayon-nested", "tbb", "tbb-nested"), atMost(1)},
	{"tree", "typed Apply: times as fast as goroutines", timeOver(goroutinesName, spindleName), atLeast(10)},
	// Starting a Run and growing a queue allocate, but not for each task.
	{"tree", "typed Apply: allocations per task", figureOf(spindleName, (*row).allocsPerTask), under(0.001)},
	{"tree", "typed Apply: peak memory in MB", figureOf(spindleName, (*row).peakMegabytes), under(20)},
	{"tree", "closures: times as fast as goroutines", timeOver(goroutinesName, closuresName), atLeast(5)},

	{"uts", "runs with the published counts, as a share of all", publishedCounts(spindleName), atLeast(1)},
	{"uts", "speed-up, as a share of independent serial runs'", shareOfSpeedUp(spindleName), atLeast(0.9)},

	{"mutex", "named: time over sync.Mutex", timeOver(spindleName, "sync.Mutex"), atMost(1.5)},
	{"mutex", "unnamed: time over sync.Mutex", timeOver("spindle-unnamed", "sync.Mutex"), atMost(1.5)},
	{"locks", "time over one worker's", timeOverOneWorker(spindleName), atMost(1.1)},
	{"locks", "time over goroutines with sync.Mutex", timeOver(spindleName, goroutinesName), atMost(1)},

	{"trickle", "idle runtime: percent of a core", figureOf(spindleName, (*row).silencePercent), under(0.1)},

	{"fib", "Fork: time over Rayon's join", timeOver(spindleName, "rayon"), atMost(1)},
	{"fib", "Fork: times as fast as goroutines", timeOver(goroutinesName, spindleName), atLeast(50)},
	{"halves", "Fork: share that uses two workers", figureOf(spindleName, (*row).metShare).on(manyWorkers), atLeast(1)},
	{"halves", "Join: share that uses two workers", figureOf(closuresName, (*row).metShare).on(manyWorkers), atLeast(1)},
	{"skynet", "Async: times as fast as goroutines", timeOver(goroutinesName, spindleName), atLeast(5)},
	{"nqueens", "typed Apply: times as fast as goroutines", timeOver(goroutinesName, spindleName), atLeast(5)},

	{"loop/even", "Range: time over hand-chunked goroutines", timeOver(spindleName, goroutinesName), atMost(1.05)},
	{"loop/even", "For: time over hand-chunked goroutines", timeOver(forName, goroutinesName), atMost(1.05)},
	// One worker has no load to even out.
	{"loop/rising", "Range: time over hand-chunked goroutines", timeOver(spindleName, goroutinesName).on(manyWorkers), under(1)},
	{"loop/rising", "For: time over hand-chunked goroutines", timeOver(forName, goroutinesName).on(manyWorkers), under(1)},
	{"loop", "Range: time over the serial loop", timeOver(spindleName, serialName).on(oneWorker), atMost(1.05)},

	{"sort/random", "times as fast as slices.Sort", timeOver(serialName, spindleName).on(manyWorkers), atLeast(1.7)},
	{"sort/pattern", "no quadratic case: time over random input's", timeOverFirstCase(spindleName), atMost(1.5)},

	{"suspended", "memory while waiting, over blocked goroutines'",
		figureOver(spindleName, goroutinesName, (*row).waitingMegabytes), atMost(1.5)},
	// Go never frees a goroutine's record, so nothing that runs on goroutines gets back to zero.
	{"suspended", "given back: memory kept afterwards, over goroutines'",
		figureOver(spindleName, goroutinesName, (*row).keptMegabytes), atMost(1.1)},
	{"sleepers", "tasks in time.Sleep: seconds for all", figureOf(spindleName, (*row).seconds), under(2)},
}
