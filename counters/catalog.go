package counters

import (
	"slices"

	"github.com/spindle/spindle/internal/measure/reading"
)

const (
	unitCount   = ""
	unitNanos   = "ns"
	unitSeconds = "s"
	unitPercent = "%"
	unitRate    = "0.01%"
	unitBytes   = "bytes"
)

const (
	exact          = "exact"
	exactButSplit  = "exact, but for the blocked time, which is sampled, and the split between task and scheduling time while tasks average under about 16 µs"
	exactButAdded  = "exact as that sum; nothing is counted at the queue itself"
	exactByKernel  = "exact, to the kernel's accounting"
	exactButSpan   = "exact; of the instances that have been freed, the 64 hottest are remembered"
	sampledBlocks  = "sampled, 2,500 times a second while tasks block"
	sampledTasks   = "sampled without bias while tasks average under about 16 µs; buckets are within 0.8%"
	sampledLongest = "sampled; misses no task above 30 ms, and none at all while tasks average over about 16 µs"
	sampledQueue   = "sampled while a worker spawns more often than every 80 µs; after a burst, its next 3,000 tasks may have no sample"
	sampledWaits   = "sampled, within 6.3%"
	sampledHolds   = "exact while holds average 24 µs or begin 64 µs apart; otherwise sampled, with rare long holds found by the time that they take"
	exactIfRecord  = "exact; within 6.3% over an interval that began after a longer wait"
)

func lockRows(p *reading.Process) []reading.Lock   { return p.Locks }
func signalRows(p *reading.Process) []reading.Lock { return p.Waits }

var (
	workerTime   = family{scope: onWorkers, needsWorkers: true, lacks: untimed}
	sampledTime  = family{scope: onWorkers, needsWorkers: true, lacks: unsampled}
	taskCount    = family{scope: everywhere, needsWorkers: true, lacks: untimed}
	queueCount   = family{scope: everywhere, needsWorkers: true}
	workerCount  = family{scope: onWorkers, needsWorkers: true}
	timeByName   = family{scope: onWorkers, needsWorkers: true, lacks: untimed, byTaskName: true}
	countByName  = family{scope: everywhere, needsWorkers: true, lacks: untimed, byTaskName: true}
	poolCount    = family{scope: wholePool, needsWorkers: true}
	threadTime   = family{scope: onWorkers, needsWorkers: true, lacks: unpinned}
	threadTurns  = family{scope: onWorkers, needsWorkers: true, lacks: unscheduled}
	threadFact   = family{scope: eachWorker, needsWorkers: true, lacks: roaming}
	poolFact     = family{scope: eachPool, needsWorkers: true}
	poolState    = family{scope: eachPool, needsWorkers: true, lacks: untimed}
	lockCost     = family{scope: everywhere, rows: lockRows, lacks: untimed}
	processFact  = family{scope: wholeProcess}
	lockByWorker = family{scope: everywhere, rows: lockRows}
	lockTotal    = family{scope: wholeLock, rows: lockRows}
	waitByWorker = family{scope: everywhere, rows: signalRows}
	waitTotal    = family{scope: wholeLock, rows: signalRows}
)

var (
	misses     = sumWorkers(func(m member) int64 { return m.Misses })
	endedWaits = sumLocks(func(l *reading.Lock) int64 { return l.Contended })
	waiters    = sumLocks(func(l *reading.Lock) int64 { return l.Waiters })
)

// catalog is the one list of counter types. Selection, the listings and the
// list in docs/reference.md all come from it.
var catalog = slices.Concat(workerKinds, classKinds, spanKinds, runtimeKinds(), lockKinds, networkKinds())

var workerKinds = []*kind{
	{workerTime.summed(), "/threads/time/overall", unitNanos, overall,
		exact, "Wall time since the worker started."},
	{countByName.summed(), "/threads/time/cumulative", unitNanos, cumulativeTime,
		exactButSplit, "Time inside task code: not suspended, not blocked, not spinning for a lock. A name's total includes its external time; the total of all tasks covers the workers only."},
	{workerTime.summed(), "/threads/time/cumulative-overhead", unitNanos, overhead,
		exactButSplit, "Time outside tasks, idleness included: overall less cumulative, and the sum of the four parts of overhead."},
	{workerTime.summed(), "/threads/time/overhead/scheduling", unitNanos, sumWorkers(func(m member) int64 { return m.Scheduling }),
		exactButSplit, "Time spent taking, stealing and switching tasks."},
	{workerTime.summed(), "/threads/time/overhead/locks", unitNanos, sumWorkers(func(m member) int64 { return m.Locks }),
		exact, "Time spent spinning for a lock, or idle for want of a task that waits for one; at most one idle worker is charged for each waiter."},
	{sampledTime.summed(), "/threads/time/overhead/blocked", unitNanos, sumWorkers(func(m member) int64 { return m.Blocked }),
		sampledBlocks, "Time held by a task that is blocked on something not Spindle's, such as a sync.Mutex, a channel, a sleep or I/O; or idle for want of such a task, at most one worker for each."},
	{workerTime.summed(), "/threads/time/overhead/no-work", unitNanos, sumWorkers(func(m member) int64 { return m.NoWork }),
		exact, "Time with nothing to run, for any other reason."},
	{workerTime.summed(), "/threads/time/spinning", unitNanos, sumWorkers(func(m member) int64 { return m.Spinning }),
		exact, "The part of overhead/locks and overhead/no-work that burned CPU."},
	{workerTime.summed(), "/threads/time/parked", unitNanos, sumWorkers(member.Parked),
		exact, "The part of overhead/locks and overhead/no-work spent asleep."},
	{workerTime, "/threads/time/idle-tail", unitNanos, sumWorkers(func(m member) int64 { return m.IdleTail }),
		exact, "For how long the worker has been out of work now. It grows with overhead/no-work, and falls 16 times as fast inside tasks."},
	{threadTime.summed(), "/threads/time/cpu-user", unitNanos, sumWorkers(func(m member) int64 { return m.CPUUser }),
		exactByKernel, "CPU time of the worker's thread in user mode. Only a worker that was pinned for 95% of the time has it."},
	{threadTime.summed(), "/threads/time/cpu-system", unitNanos, sumWorkers(func(m member) int64 { return m.CPUSystem }),
		exactByKernel, "CPU time of the worker's thread in the kernel. Only a worker that was pinned for 95% of the time has it."},
	{threadTurns.summed(), "/threads/time/run-queue-delay", unitNanos, sumWorkers(func(m member) int64 { return m.CPUDelay }),
		exactByKernel, "Time for which the worker's thread was ready and the kernel ran something else on its CPU. Only a pinned worker has it."},
	{timeByName, "/threads/time/average", unitNanos, mean(taskTime, tasks),
		exactButSplit, "Task time for each finished task; 0 if there is none."},
	{workerTime, "/threads/time/average-overhead", unitNanos, mean(overhead, tasks),
		exactButSplit, "Overhead, idleness included, for each finished task; 0 if there is none."},
	{timeByName, "/threads/time/average-phase", unitNanos, mean(taskTime, phases),
		exactButSplit, "Task time for each phase; 0 if there is none."},
	{workerTime, "/threads/time/average-phase-overhead", unitNanos, mean(overhead, phases),
		exactButSplit, "Overhead, idleness included, for each phase; 0 if there is none."},
	{timeByName, "/threads/time/p50", unitNanos, percentile(taskDurations, 50),
		sampledTasks, "Median duration of the finished tasks, without their waits."},
	{timeByName, "/threads/time/p90", unitNanos, percentile(taskDurations, 90),
		sampledTasks, "The duration that 90% of the finished tasks did not exceed."},
	{timeByName, "/threads/time/p99", unitNanos, percentile(taskDurations, 99),
		sampledTasks, "The duration that 99% of the finished tasks did not exceed."},
	{timeByName, "/threads/time/p99.9", unitNanos, percentile(taskDurations, 99.9),
		sampledTasks, "The duration that 99.9% of the finished tasks did not exceed."},
	{timeByName, "/threads/time/max", unitNanos, longest(taskDurations),
		sampledLongest, "Duration of the longest finished task, without its waits."},
	{timeByName.carrying(taskDurations), "/threads/time/histogram", unitNanos, average(taskDurations),
		sampledTasks, "The histogram of the finished tasks' durations, without their waits."},
	{workerTime, "/threads/idle-rate", unitRate, idleRate,
		exactButSplit, "cumulative-overhead as a share of overall; 10000 if no time has passed."},
	{workerTime, "/threads/wait-time/pending", unitNanos, meanQueueWait,
		sampledQueue, "Mean time from queueing a task to starting it, on the worker that started it; 0 if none was sampled."},

	{countByName.summed(), "/threads/count/cumulative", unitCount, countWork(tasksOf),
		exact, "Tasks finished, the root included."},
	{countByName.summed(), "/threads/count/cumulative-phases", unitCount, countWork(phasesOf),
		exact, "Phases ended. A phase is one run of a task between two waits, so a task that suspends once has two."},
	{taskCount.summed(), "/threads/count/inlined", unitCount, sumEverywhere(func(m member) int64 { return m.Inlined }),
		exact, "Forks that ran as plain calls. They are not tasks, and their time is that of the task that forked."},
	{countByName.summed(), "/threads/count/cancelled", unitCount, countWork(cancelledOf),
		exact, "Futures and pieces of loops that were dropped before they started."},
	{poolCount.summed(), "/threads/count/spares", unitCount, handoffs,
		exact, "Times that a worker went on with a new goroutine, and left a blocked task the old one."},
	{poolCount.summed(), "/threads/count/seen-blocked", unitCount, seenBlocked,
		"sampled; it shows that tasks block, not for how long", "Times that a worker was seen inside a task that waits in Go or is in a system call. The runtime looks every 1 to 10 ms while any worker is busy."},
	{queueCount.summed(), "/threads/count/stolen-to-pending", unitCount, sumEverywhere(func(m member) int64 { return m.StolenTo }),
		exact, "Tasks that the worker took from other workers."},
	{queueCount.summed(), "/threads/count/stolen-from-pending", unitCount, sumEverywhere(func(m member) int64 { return m.StolenFrom }),
		exact, "Tasks that other workers took from the worker."},
	{queueCount.summed(), "/threads/count/wake-ups", unitCount, sumWorkers(func(m member) int64 { return m.Wakeups }),
		exact, "Times that the worker was woken from sleep."},
	{workerTime.summed(), "/threads/count/pending-accesses", unitCount, add(sumWork(phasesOf), misses),
		exactButAdded, "The worker's cumulative-phases plus its pending-misses, which stands for HPX's looks into the queue. A task that it found after a miss adds two."},
	{workerCount.summed(), "/threads/count/pending-misses", unitCount, misses,
		exact, "Times that the worker went for a task and found its own queue empty. The search that follows counts once, however long."},
	{threadTurns.summed(), "/threads/count/context-switches", unitCount, sumWorkers(func(m member) int64 { return m.Switches }),
		exactByKernel, "Times that the kernel put the worker's thread back on its CPU, after a sleep or a preemption. Only a pinned worker has it."},
	{taskCount, "/threads/count/instantaneous/active", unitCount, active,
		exact, "Tasks running now. Those on no worker are external."},
	{queueCount, "/threads/count/instantaneous/pending", unitCount, pending,
		exact, "Tasks ready to run now. Those in no worker's queue are external."},
	{queueCount, "/threads/count/instantaneous/suspended", unitCount, suspended,
		exact, "Tasks waiting now. They hold no worker, so all of them are external."},
	{taskCount, "/threads/count/instantaneous/all", unitCount, add(active, pending, suspended),
		exact, "Tasks active, pending or suspended now."},
	{workerCount.summed(), "/threads/time/pinned", unitNanos, sumWorkers(func(m member) int64 { return m.Pinned }),
		exact, "Time for which the worker has been pinned."},
	{workerCount.summed(), "/threads/count/unpinned", unitCount, sumWorkers(func(m member) int64 { return m.Unpins }),
		exact, "Times that the worker let go of its pin. While it has none, asking for /threads/bind/cpu gives the reason."},
	{threadFact, "/threads/bind/cpu", unitCount, sumWorkers(func(m member) int64 { return int64(m.CPU) }),
		exact, "The CPU to which the worker is pinned. Only a pinned worker has it."},
	{queueCount, "/threadqueue/length", unitCount, pending,
		exact, "Tasks queued now: the same as /threads/count/instantaneous/pending."},
	{poolState, "/scheduler/utilization/instantaneous", unitPercent, activeShare,
		exact, "The share of the open runtimes' workers that are inside a task now."},
	{poolFact, "/scheduler/count/workers", unitCount, sumWorkers(func(member) int64 { return 1 }),
		exact, "The number of workers."},
}

var lockKinds = []*kind{
	{lockByWorker.summed(), "/locks/time/wait", unitNanos, lockWait,
		exact, "Time from asking for the lock (a Mutex, RWMutex or Semaphore) to holding it or giving up, summed over all waiters, waits in progress included. A wait belongs to the worker on which it began."},
	{lockTotal, "/locks/time/wait-hottest-instance", unitNanos, sumLocks(func(l *reading.Lock) int64 { return l.HottestWait }),
		exactButSpan, "The part of the wait that fell on one lock, the most waited for of those that share the name."},
	{lockTotal.summed(), "/locks/time/hold", unitNanos, sumLocks(func(l *reading.Lock) int64 { return l.Hold }),
		sampledHolds, "Time for which the lock was held by anyone; readers or permits that overlap count once."},
	{lockTotal, "/locks/utilization", unitRate, lockUtilization,
		sampledHolds, "Time held as a share of wall time. Each lock of the name adds at most 10000."},
	{lockCost.summed(), "/locks/time/idle-caused", unitNanos, idleCaused,
		exact, "The lock's part of /threads/time/overhead/locks: the worker time that it cost."},
	{lockTotal, "/locks/time/wait-p50", unitNanos, percentile(waitDurations, 50),
		sampledWaits, "Median wait of the contended acquisitions."},
	{lockTotal, "/locks/time/wait-p99", unitNanos, percentile(waitDurations, 99),
		sampledWaits, "The wait that 99% of the contended acquisitions did not exceed."},
	{lockTotal, "/locks/time/wait-max", unitNanos, longest(waitDurations),
		exactIfRecord, "The longest wait of a contended acquisition."},
	{lockTotal.carrying(waitDurations), "/locks/time/wait-histogram", unitNanos, average(waitDurations),
		sampledWaits, "The histogram of the waits of contended acquisitions."},
	{lockTotal.summed(), "/locks/count/acquired", unitCount, sumLocks(func(l *reading.Lock) int64 { return l.Acquired }),
		exact, "Times that the lock was taken. A read lock, or an Acquire of any weight, counts as one."},
	{lockTotal.summed(), "/locks/count/contended", unitCount, endedWaits,
		exact, "Acquisitions that had to wait."},
	{lockTotal, "/locks/count/waiters", unitCount, waiters,
		exact, "Tasks and goroutines waiting for the lock now."},
	{lockTotal, "/locks/count/instances", unitCount, sumLocks(func(l *reading.Lock) int64 { return l.Instances }),
		exact, "Locks measured under the name since the process started, whether or not they still exist."},
	{lockTotal, "/locks/count/permits", unitCount, sumLocks(func(l *reading.Lock) int64 { return l.Permits }),
		exact, "The size of the semaphore, or of the largest of those that share the name; 0 for a Mutex or an RWMutex."},
	{waitSites.summed(), "/locks/sites/wait", unitNanos, siteTime,
		sampledSites, "Time of the waits that have ended, by the line that asked for the lock. The name after @ is NAME at FILE:LINE."},
	{holdSites.summed(), "/locks/sites/hold", unitNanos, siteTime,
		sampledSites, "Time of the holds that ended while somebody waited, by the line that unlocked; for a deferred call, the line at which its function returned. The name after @ is NAME at FILE:LINE."},

	{waitByWorker.summed(), "/waits/time/wait", unitNanos, lockWait,
		exact, "Time spent waiting for a signal (an event, future, channel, latch, barrier, condition, once or wait group), summed over all waiters, waits in progress included. It is not contention."},
	{waitTotal, "/waits/time/wait-p50", unitNanos, percentile(waitDurations, 50),
		sampledWaits, "Median of the waits for the signal that have ended."},
	{waitTotal, "/waits/time/wait-p99", unitNanos, percentile(waitDurations, 99),
		sampledWaits, "The time that 99% of the ended waits for the signal did not exceed."},
	{waitTotal, "/waits/time/wait-max", unitNanos, longest(waitDurations),
		exactIfRecord, "The longest wait for the signal that has ended."},
	{waitTotal.carrying(waitDurations), "/waits/time/wait-histogram", unitNanos, average(waitDurations),
		sampledWaits, "The histogram of the waits for the signal that have ended."},
	{waitTotal.summed(), "/waits/count/waited", unitCount, endedWaits,
		exact, "Waits for the signal that have ended."},
	{waitTotal, "/waits/count/waiters", unitCount, waiters,
		exact, "Tasks and goroutines waiting for the signal now."},
}
