package explain

// Every threshold of the rules. docs/explain.md gives the reason for each, and
// the suite in bench/planted shows what a change does. Times are in seconds.
const (
	shortestRun = 20e-3
	hiccup      = 10e-3 // that start-up or one time slice can cost each worker of any program

	// Shares of workers × wall time.
	accusedShare = 0.10 // a loss that decides the verdict
	listedShare  = 0.05 // a loss that is listed as a cause
	healthyShare = 0.80 // useful work
	mostStolen   = 0.50 // beyond which a run tells nothing of the program

	// Shares of the CPU time that a limit allows, or of the time for which a lock can be held.
	saturated     = 0.85
	saturatedHold = 1.10 // of the wall time: no one holder at a time can pass it, even as an estimate
	crowded       = 0.50

	// collectorReach is how long workers stand still for each second that the
	// collector works beside them: handing a CPU over and back is not in Go's figure.
	collectorReach = 2

	longestSlice    = 10e-3 // for which one preemption keeps a thread waiting
	mostlyWaits     = 10    // voluntary switches for each involuntary one
	mostlyPreempted = 3     // likewise, at most

	ordinarySwitches = 3     // in each longestSlice of CPU time: Go's preemption makes up to two
	sightingWorth    = 20e-3 // of blocked time: twice the longest gap between the watch's looks

	dearestPhase = 5e-6  // the most that scheduling one phase can cost
	spawnCost    = 20e-9 // inside the task that spawns
	inlineCost   = 3e-9  // of a fork that runs as plain calls
	smallShare   = 0.10  // of the busy time, spent on making and taking tasks
	smallTask    = 2e-6  // a producer cannot feed thieves with shorter ones
	frameBytes   = 128   // that a task itself allocates, at most
	stolenShare  = 0.10  // of the tasks, for the program to count as one with a producer

	tailCover   = 0.7  // of the idle tail, that the longest task must last
	othersShare = 0.05 // of the task time, that must lie outside the longest task

	noticeableSlowdown = 1.10 // of the work, against the run with the fewest workers
	unrepeatedSlowdown = 1.20 // likewise, where either has fewer than enoughRepeats: single runs differ by 10%
	enoughRepeats      = 3
	listedSlowdown     = 1.25

	longestTrip = 10e-3 // that the network can account for in one collective operation, besides its bytes
	slowestLink = 100e6 // bytes a second

	// Those of a whole process, whose start and end are always serial.
	processAccused   = 0.15 // share of one kind of loss
	wellScaling      = 0.80 // efficiency from which the collector must take collectorAccused
	collectorAccused = 0.25
	inflated         = 1.15 // growth of the work that is shown
	inflatedAccused  = 1.30 // and that is a fault: caches and clock rates explain less
	tracedSlack      = 1.5  // by which idle time may exceed that of the traced run and still be divided like it
	disturbedShare   = 0.20 // that the machine took, from which a loss must be
	disturbedAccused = 0.20 // this much of the rest
	stageWaits       = 8    // for signals, for each task
	quietService     = 0.20 // share with nothing to do, from which idle CPUs mean few requests

	mostGain    = 100 // that is predicted
	manyWorkers = 64  // for which the text gives the bound
)
