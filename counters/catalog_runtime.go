package counters

import "github.com/spindle/spindle/internal/measure/reading"

const (
	exactByGo    = "exact, to Go's accounting"
	asOfLastGC   = "sampled: Go's estimate, as of the last collection that ended"
	fromProcFile = "exact; up to 50 ms old where the process takes over 20 snapshots a second"
)

// ofProcess returns the row for a figure that Go or the kernel keeps.
func ofProcess(name, unit string, figure reading.Figure, accuracy, meaning string) *kind {
	f := processFact
	f.cumulative = figure.Grows()
	f.lacks = func(c counter) error {
		if c.process.System == nil {
			return absence("the snapshot has no figures of the process")
		}
		if _, missing := c.process.System.Get(figure); missing != nil {
			return absence(missing.Error())
		}
		return nil
	}
	read := func(c counter) int64 {
		value, _ := c.process.System.Get(figure)
		return value
	}
	return &kind{f, name, unit, read, accuracy, meaning}
}

func runtimeKinds() []*kind {
	return []*kind{
		{processFact, "/runtime/uptime", unitSeconds, uptime,
			exact, "Time since the runtime started; in a snapshot of the whole process, since the process did. A reset leaves it as it is."},
		ofProcess("/runtime/time/cpu-user", unitNanos, reading.CPUUser,
			exactByKernel, "CPU time of the process in user mode."),
		ofProcess("/runtime/time/cpu-system", unitNanos, reading.CPUSystem,
			exactByKernel, "CPU time of the process in the kernel."),
		ofProcess("/runtime/time/cpu-outside-workers", unitNanos, reading.CPUOutsideWorkers,
			exactByKernel, "CPU time of the process less that of the snapshot's workers, which must all be pinned: the collector, spare workers and other goroutines."),
		ofProcess("/runtime/time/throttled", unitNanos, reading.Throttled,
			fromProcFile, "Time for which a cgroup's CPU quota held back the process and whatever shares the cgroup, summed over CPUs."),
		ofProcess("/runtime/time/stolen", unitNanos, reading.Stolen,
			"exact to 10 ms on each CPU; up to 50 ms old where the process takes over 20 snapshots a second", "Time for which a hypervisor kept the CPUs that the process may use from running, whoever was on them. It starts at the first runtime or snapshot."),
		ofProcess("/runtime/time/gc", unitNanos, reading.GCTime,
			asOfLastGC, "CPU time that the garbage collector took from the program: its own workers, assists, and pauses times GOMAXPROCS. Go takes it from the clock, so on a busy machine it includes waits for a CPU."),
		ofProcess("/runtime/time/gc-assist", unitNanos, reading.GCAssist,
			asOfLastGC, "The part of time/gc that goroutines spent helping the collector because they allocated. In a task it counts as task time."),
		ofProcess("/runtime/time/gc-idle", unitNanos, reading.GCIdle,
			asOfLastGC, "CPU time that the collector used while nothing else wanted it. It is not part of time/gc."),
		ofProcess("/runtime/time/gc-pause", unitNanos, reading.GCPause,
			exactByGo, "Wall time for which the collections that have ended stopped the program."),
		ofProcess("/runtime/count/gc-cycles", unitCount, reading.GCCycles,
			exact, "Garbage collections that have ended."),
		ofProcess("/runtime/count/voluntary-switches", unitCount, reading.VoluntarySwitches,
			exact, "Times that a thread of the process gave up its CPU to wait."),
		ofProcess("/runtime/count/involuntary-switches", unitCount, reading.InvoluntarySwitches,
			exact, "Times that the kernel took the CPU from a thread of the process."),
		ofProcess("/runtime/count/goroutines", unitCount, reading.Goroutines,
			"sampled: Go's count, which includes ended goroutines for the moment in which a collection frees their stacks",
			"Goroutines that exist now."),
		ofProcess("/runtime/count/gomaxprocs", unitCount, reading.MaxProcs,
			exact, "GOMAXPROCS now: how many threads may run Go code at once."),
		ofProcess("/runtime/count/cpus", unitCount, reading.AllowedCPUs,
			fromProcFile, "CPUs in the process's mask now."),
		ofProcess("/runtime/cpu-quota", unitRate, reading.CPUQuota,
			fromProcFile, "The tightest CPU quota of the process's cgroup and its parents now; 10000 is one CPU. Absent if there is none."),
		ofProcess("/runtime/memory/resident", unitBytes, reading.ResidentBytes,
			fromProcFile, "Physical memory that the process has now."),
		ofProcess("/runtime/memory/virtual", unitBytes, reading.VirtualBytes,
			fromProcFile, "Address space that the process has now."),
		ofProcess("/runtime/memory/heap", unitBytes, reading.HeapBytes,
			exactByGo, "Objects on Go's heap now, with the dead ones that are not freed yet."),
		ofProcess("/runtime/memory/stacks", unitBytes, reading.StackBytes,
			exactByGo, "Memory set aside for stacks now, those of suspended tasks included."),
		ofProcess("/runtime/memory/allocated", unitBytes, reading.AllocatedBytes,
			exactByGo, "All that was allocated on Go's heap, freed or not."),
		ofProcess("/runtime/io/read_bytes_issued", unitBytes, reading.ReadBytesIssued,
			fromProcFile, "What read and the like returned, the snapshots' own reading of /proc included."),
		ofProcess("/runtime/io/write_bytes_issued", unitBytes, reading.WriteBytesIssued,
			fromProcFile, "What write and the like were given."),
		ofProcess("/runtime/io/read_syscalls", unitCount, reading.ReadCalls,
			fromProcFile, "Calls of read and the like, the snapshots' own included."),
		ofProcess("/runtime/io/write_syscalls", unitCount, reading.WriteCalls,
			fromProcFile, "Calls of write and the like."),
		ofProcess("/runtime/io/read_bytes_transferred", unitBytes, reading.ReadBytesTransferred,
			fromProcFile, "What the process made the kernel fetch from storage."),
		ofProcess("/runtime/io/write_bytes_transferred", unitBytes, reading.WriteBytesTransferred,
			fromProcFile, "What the process made the kernel send to storage."),
		ofProcess("/runtime/io/write_bytes_cancelled", unitBytes, reading.WriteBytesCancelled,
			fromProcFile, "What never reached storage, because the process cut or removed the file first."),
	}
}
