package main

// targets holds what the project asks of itself. Each is judged on every case
// of its workload and on every worker count.
var targets = []target{
	{"tree", "typed Apply: time over the faster of Rayon and oneTBB",
		timeOver(spindleName, "rayon", "rayon-nested", "tbb", "tbb-nested"), atMost(1)},
	{"tree", "typed Apply: times as fast as goroutines", timeOver("goroutines", spindleName), atLeast(10)},
	// Starting a Run and growing a queue allocate, but not for each task.
	{"tree", "typed Apply: allocations per task", figureOf(spindleName, (*row).allocsPerTask), under(0.001)},
	{"tree", "typed Apply: peak memory in MB", figureOf(spindleName, (*row).peakMegabytes), under(20)},
	{"tree", "closures: times as fast as goroutines", timeOver("goroutines", "spindle-closures"), atLeast(5)},

	{"uts", "runs with the published counts, as a share of all", publishedCounts(spindleName), atLeast(1)},
	{"uts", "speed-up, as a share of independent serial runs'", shareOfSpeedUp(spindleName), atLeast(0.9)},

	{"mutex", "named: time over sync.Mutex", timeOver(spindleName, "sync.Mutex"), atMost(1.5)},
	{"mutex", "unnamed: time over sync.Mutex", timeOver("spindle-unnamed", "sync.Mutex"), atMost(1.5)},
	{"locks", "time over one worker's", timeOverOneWorker(spindleName), atMost(1.1)},
	{"locks", "time over goroutines with sync.Mutex", timeOver(spindleName, "goroutines"), atMost(1)},

	{"trickle", "idle runtime: percent of a core", figureOf(spindleName, (*row).silencePercent), under(0.1)},
}
