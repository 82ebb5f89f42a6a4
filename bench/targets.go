package main

import "slices"

var (
	rayons    = []string{"rayon", "rayon-nested"}
	tbbs      = []string{"tbb", "tbb-nested"}
	taskflows = []string{"taskflow", "taskflow-nested"}
	goPeers   = []string{goroutinesName, "errgroup", "conc", "ants", "pond"}

	rayonsAndTBBs = slices.Concat(rayons, tbbs)
	everyPeer     = slices.Concat(goPeers, rayonsAndTBBs, taskflows, []string{"openmp", "hpx"})
)

// targets holds what the project asks of itself. Each is judged on every case
// that it covers and on every worker count.
var targets = []target{
	{"tree", "typed Apply: time over the faster of Rayon and oneTBB", timeOver(spindleName, rayonsAndTBBs...), atMost(0.5)},
	{"tree", "typed Apply: times as fast as HPX", timeOver("hpx", spindleName), atLeast(25)},
	{"tree", "typed Apply: times as fast as goroutines", timeOver(goroutinesName, spindleName), atLeast(25)},
	// Starting a Run and growing a queue allocate, but not for each task.
	{"tree", "typed Apply: allocations per task", figureOf(spindleName, (*row).allocsPerTask), under(0.001)},
	{"tree", "typed Apply: peak memory in MB", figureOf(spindleName, (*row).peakMegabytes), under(20)},
	{"tree", "closures: time over oneTBB", timeOver(closuresName, tbbs...), atMost(1)},
	{"tree", "closures: times as fast as goroutines", timeOver(goroutinesName, closuresName), atLeast(5)},
	{"tree", "the closures alone, with no runtime: time over oneTBB", timeOver(floorName, tbbs...).on(oneWorker), onlyShown},

	{"flat", "time over the fastest Go peer", timeOver(spindleName, goPeers...), under(1)},
	{"chain", "time over the fastest Go peer", timeOver(spindleName, goPeers...), under(1)},

	{"uts", "runs with the published counts, as a share of all", publishedCounts(spindleName), atLeast(1)},
	{"uts", speedUpClaim, shareOfSpeedUp(spindleName), atLeast(0.95)},

	{"mutex", "named: time over sync.Mutex", timeOver(spindleName, "sync.Mutex"), atMost(1.5)},
	{"mutex", "unnamed: time over sync.Mutex", timeOver("spindle-unnamed", "sync.Mutex"), atMost(1.5)},
	{"locks", "time over the bound that the held share sets", timeOverLockBound(spindleName), atMost(1.1)},
	{"locks", "time over one worker's", timeOverOneWorker(spindleName), atMost(1.1)},
	{"locks", "time over goroutines with sync.Mutex", timeOver(spindleName, goroutinesName), under(1)},

	{"trickle", "a rare empty task: percent of a core", figureOf(spindleName, (*row).tricklePercent), under(2)},
	{"trickle", "the same with no runtime", figureOf(serialName, (*row).tricklePercent).on(oneWorker), onlyShown},
	{"trickle", "idle runtime: percent of a core", figureOf(spindleName, (*row).silencePercent), under(0.1)},

	{"fib", "Fork: time over the faster of Rayon and oneTBB", timeOver(spindleName, "rayon", "tbb"), atMost(0.5)},
	{"fib", "Join: time over Fork", timeOver(closuresName, spindleName), atMost(10)},
	{"fib", "Fork: time over serial Go", timeOver(spindleName, serialName).on(oneWorker), atMost(2)},
	{"fib", "Fork: times as fast as on one worker", speedUp(spindleName), atLeast(1.8)},
	{"fib", "Fork: times as fast as goroutines", timeOver(goroutinesName, spindleName), atLeast(50)},
	{"halves", "Fork: share that uses two workers", figureOf(spindleName, (*row).metShare).on(manyWorkers), atLeast(1)},
	{"halves", "Join: share that uses two workers", figureOf(closuresName, (*row).metShare).on(manyWorkers), atLeast(1)},

	{"skynet", "ForkRange: time over oneTBB", timeOver(spindleName, "tbb"), atMost(0.5)},
	{"skynet", "Async: time over oneTBB", timeOver(closuresName, "tbb"), atMost(2)},
	{"skynet", "Async: time over Taskflow", timeOver(closuresName, "taskflow"), onlyShown},
	{"skynet", "Async: times as fast as goroutines", timeOver(goroutinesName, closuresName), atLeast(5)},
	{"skynet", "closures and result cells alone, with no runtime: time over oneTBB", timeOver(floorName, "tbb").on(oneWorker), onlyShown},
	{"nqueens", "typed Apply: time over oneTBB", timeOver(spindleName, tbbs...), atMost(1)},
	{"nqueens", "typed Apply: time over Taskflow", timeOver(spindleName, taskflows...), onlyShown},
	{"nqueens", "typed Apply: times as fast as goroutines", timeOver(goroutinesName, spindleName), atLeast(5)},

	{"loop", "Range: " + speedUpClaim, shareOfSpeedUp(spindleName), atLeast(0.95)},
	{"loop", "For: " + speedUpClaim, shareOfSpeedUp(forName), atLeast(0.95)},
	{"loop/even", "Range: time over hand-chunked goroutines", timeOver(spindleName, goroutinesName), atMost(1.05)},
	{"loop/even", "For: time over hand-chunked goroutines", timeOver(forName, goroutinesName), atMost(1.05)},
	// One worker has no load to even out.
	{"loop/rising", "Range: time over hand-chunked goroutines", timeOver(spindleName, goroutinesName).on(manyWorkers), under(1)},
	{"loop/rising", "For: time over hand-chunked goroutines", timeOver(forName, goroutinesName).on(manyWorkers), under(1)},
	{"loop", "Range: time over the serial loop", timeOver(spindleName, serialName).on(oneWorker), atMost(1.05)},

	{"matmul", speedUpClaim, shareOfSpeedUp(spindleName), atLeast(0.95)},
	{"sort/random", speedUpClaim, shareOfSpeedUp(spindleName), atLeast(0.9)},
	{"sort/random", "times as fast as slices.Sort", timeOver(serialName, spindleName).on(manyWorkers), atLeast(1.7)},
	{"sort/pattern", "no quadratic case: time over random input's", overBase(spindleName, (*row).nanoseconds), atMost(1.5)},

	{"alloc/1MB", "time over goroutines", timeOver(spindleName, goroutinesName), atMost(1.05)},
	{"alloc/256MB", "time over goroutines", timeOver(spindleName, goroutinesName), atMost(1.05)},
	{"long", "tasks of milliseconds: time over goroutines", timeOver(spindleName, goroutinesName), atMost(1.05)},

	{"roundtrip/back-to-back", "Run: time over Rayon's install", timeOver(spindleName, "rayon"), atMost(1)},
	{"roundtrip/rested", "Run: time over Rayon's install", timeOver(spindleName, "rayon"), atMost(1)},
	{"roundtrip/loop", "For: time over errgroup's goroutine for each item", timeOver(spindleName, "errgroup"), atMost(0.08)},
	{"roundtrip/loop", "For on its own runtime: the same", timeOver(defaultName, "errgroup"), atMost(0.08)},

	{"grain", "shortest task at 50% efficiency, over the best peer's", grainOver(50, spindleName, everyPeer...), under(1)},
	{"grain", "shortest task at 90% efficiency, over the best peer's", grainOver(90, spindleName, everyPeer...), under(1)},

	{"suspended", "memory while waiting, over blocked goroutines'",
		figureOver(spindleName, goroutinesName, (*row).waitingMegabytes), atMost(1.5)},
	// Go never frees a goroutine's record, so nothing that runs on goroutines gets back to zero.
	{"suspended", "given back: memory kept afterwards, over goroutines'",
		figureOver(spindleName, goroutinesName, (*row).keptMegabytes), atMost(1.1)},
	{"sleepers", "tasks in time.Sleep: seconds for all", figureOf(spindleName, (*row).seconds), under(2)},

	{"classes/long-heavy", sharesClaim, figureOf(spindleName, (*row).shareErrorPercent), atMost(10)},
	{"classes/long-light", sharesClaim, figureOf(spindleName, (*row).shareErrorPercent), atMost(10)},
	{"classes/price", "time over a runtime without classes", timeOver(classedName, spindleName), atMost(1.2)},

	{"cluster/call", "remote Call: round trip over a bare NATS request", timeOver(clusterName, natsName), atMost(1.5)},
	{"cluster/apply", "remote Apply: rate over bare NATS publishes", timeOver(natsName, clusterName), atLeast(1)},
	{"cluster/map", "1 ms tasks: one-worker processes, times as fast as one", speedUp(clusterName), atLeast(1.7)},
	{"cluster/argument", "a large argument: share of runs in which it arrives whole", figureOf(clusterName, (*row).rightShare), atLeast(1)},
	{"cluster/argument", "a large argument: MB a second", figureOf(clusterName, (*row).megabytesPerSecond), onlyShown},

	// Growth in proportion reads 1. The rest allows for caches, and for a single round of the larger job.
	{"tenfold", "time for each unit of work, over the smaller job's", overBase(spindleName, (*row).nanosecondsPerUnit), atMost(1.5)},
	{"tenfold", "peak memory for each task, over the smaller job's", overBase(spindleName, (*row).peakPerTask), atMost(1.25)},

	// A lone producer's tasks all have to be stolen, and one that leaves in a batch may be stolen again.
	{"crowd/flat", "steals per task", figureOf(spindleName, (*row).stealsPerTask), atMost(2)},
	{"crowd/tree", "steals per task", figureOf(spindleName, (*row).stealsPerTask), atMost(0.05)},
	{"crowd/chain", "steals per task", figureOf(spindleName, (*row).stealsPerTask), atMost(0.05)},
	{"crowd", "wake-ups per task", figureOf(spindleName, (*row).wakeUpsPerTask), atMost(0.05)},

	{"counters/tasks/empty", "time over a build with timing off", timeOver(spindleName, untimedName), atMost(1.15)},
	{"counters/tasks/1us", "time over a build with timing off", timeOver(spindleName, untimedName), atMost(1.03)},
	{"counters/tasks", "printing everything every 10 ms: time over not printing", timeOver(printingName, spindleName), atMost(1.03)},
	{"counters/tasks", "prints that were made, as a share of those due", figureOf(printingName, (*row).printedShare), onlyShown},
	{"counters/tools", "--explain: time over a plain run", timeOver(explainName, spindleName), atMost(1.05)},
	{"counters/tools", "--timeline: time over a plain run", timeOver(timelineName, spindleName), onlyShown},
	{"counters/tools", "--measure-span: time over a plain run", timeOver(spanName, spindleName), onlyShown},
	{"counters/snapshot", "milliseconds for one", figureOf(spindleName, (*row).millisecondsPerTask), under(5)},
	{"counters/increment", "a user's count: nanoseconds for one", figureOf(spindleName, (*row).nanosecondsPerTask), atMost(5)},

	{plain.workload, tunedClaim, figureOver(spindleName, tunedName, (*row).cost), atMost(1.1)},
	{underQuota.workload, tunedClaim, figureOver(spindleName, tunedName, (*row).cost), atMost(1.1)},
	{inPair.workload, tunedClaim, figureOver(spindleName, tunedName, (*row).cost), atMost(1.1)},
}

const sharesClaim = "weights 3:1: percent off that ratio, in the worst second"
const tunedClaim = "default settings: time, or in trickle CPU, over the best hand-picked ones'"

const speedUpClaim = "speed-up, as a share of independent serial runs'"
