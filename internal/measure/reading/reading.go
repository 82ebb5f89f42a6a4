// Package reading is the raw material of the counters: plain figures, taken at
// one time and never changed afterwards. Workers and locks produce it, and
// package counters gives it names. All times are nanoseconds.
//
// A new figure needs only its field. An int64 or a float64 is cumulative unless
// it is tagged `reading:"now"`; sums, differences and the wire format follow
// from that (see fields.go).
package reading

import "github.com/spindle/spindle/internal/measure/hist"

// A Process is one reading of some pools and of all locks.
type Process struct {
	Origin int64 // the clock at timestamp 0: when the runtime or the process started
	From   int64 // the clock at the start of the span that the figures cover
	To     int64 // the clock when they were read

	Pools []Pool // in order of ID
	Locks []Lock // mutexes, in order of name
	Waits []Lock // events and other signals, in order of name; only their waits are set
	Users []User // the program's own counters, in order of serial

	System *System // nil if it was not read

	Locality   int        // its number in the job
	Localities int        // of the job; 0 in a program that is none
	Network    *Network   // nil in a program that is no job
	Others     []*Process // the other localities in order, if they were gathered; each has its own clock
	Absent     string     // why one of the Others has nothing but its number
}

// A Pool is the workers of one runtime. Runtimes that are open at the same
// time have different IDs and names.
type Pool struct {
	ID      int
	Name    string
	Workers []Worker
	Untimed bool // the build keeps no times and no counts of tasks

	Queued    int64 `reading:"now"` // runnable tasks in no worker's queue (from outside, or ready to resume)
	Suspended int64 `reading:"now"` // tasks that wait

	// External is the tasks that ran on no worker. Its Task leaves out what stood in for idle workers.
	External       Worker
	ExternalActive int64 `reading:"now"` // how many are running or blocked
	Handoffs       int64 // times that a worker went on without its task
	SeenBlocked    int64 // looks of the monitor that found a worker blocked, for each worker
	Unsampled      bool  // blocked time cannot be told from task time

	Span     *Span            // nil unless it is measured
	Classes  []ClassState     `reading:"now"` // nil unless the program has declared some
	HeldBack map[string]int64 // by class: time with queued tasks at its limit, beside an idle worker
}

// A Span is a pool's work, and the longest chain in it.
type Span struct {
	Work, Length int64
	ByName       map[string]int64 // Length by name of task; a share falls when another chain gets ahead
}

// A Worker is one worker's time account and counts.
type Worker struct {
	Times
	IdleCaused []int64          // Times.Locks by Lock.Number; it may end early
	Named      map[string]Named // the part of its work that had a name
	Classes    map[string]Class // all of its work, if there are classes
	Durations  hist.Counts      // of finished tasks, without their waits

	Tasks      int64 // finished
	Phases     int64 // runs that ended, by finishing or by waiting
	Inlined    int64 // forks that ran as plain calls, which are not tasks
	Cancelled  int64 // futures and pieces of loops that were dropped before they started
	StolenTo   int64 // tasks that it took from others
	StolenFrom int64 // tasks that others took from it
	Wakeups    int64 // times that it was woken from sleep
	Misses     int64 // times that it found its own queue empty

	QueueWait float64 // the time that the tasks it started had spent queued, by a sample; a backlog would overflow an int64
	Dequeued  int64   // the tasks in that sample

	IdleTail int64 `reading:"now"` // its latest time without work, less what tasks have cancelled since
	Queued   int64 `reading:"now"` // tasks in its queue
	Active   bool  // it is inside a task
	Stopped  bool  // its runtime has closed

	Pinned int64 // time for which it has had a thread and CPU of its own; the rest covers that alone
	Unpins int64 // times that it let go of them

	Unpinned  string // why it has none now
	CPU       int
	CPUUser   int64
	CPUSystem int64

	NoSchedstat error // why the kernel does not tell the next two
	Switches    int64 // times that the kernel put its thread on the CPU
	CPUDelay    int64 // time for which its thread was runnable and did not run
}

// Named is what one worker did for the tasks of one name.
type Named struct {
	Task                     int64 // time inside them
	Tasks, Phases, Cancelled int64
	Durations                hist.Counts
}

// Times splits a worker's wall time. Task, Scheduling, Locks, Blocked and NoWork add up
// to all of it. Spinning is the part of Locks and NoWork that burned CPU.
type Times struct {
	Task, Scheduling, Locks, Blocked, NoWork int64
	Spinning                                 int64
}

// Overall returns the wall time.
func (t Times) Overall() int64 { return t.Task + t.Overhead() }

// Overhead returns the time outside tasks.
func (t Times) Overhead() int64 { return t.Scheduling + t.Locks + t.Blocked + t.NoWork }

// Parked returns the idle time that burned no CPU.
func (t Times) Parked() int64 { return t.Locks + t.NoWork - t.Spinning }

// A Lock is all the locks, or all the signals, of one name.
type Lock struct {
	Name   string
	Number int // in order of first use

	// Wait is by the worker on which each wait began, waits in progress
	// included. It may name pools that are not in the reading.
	Wait         Waits
	HottestWait  int64           // the part of it that fell on the instance with the most
	FirstWait    int64           // on the first instance; most names have no other, and so need no map
	InstanceWait map[int64]int64 // by number of instance, for the others that exist, and the hottest of those that do not
	WaitTimes    hist.Counts     // of the waits that have ended
	Contended    int64           // waits that have ended
	Waiters      int64           `reading:"now"`

	WaitSites, HoldSites map[string]int64 // sampled time, by "file.go:LINE"

	Hold      int64
	Acquired  int64
	Permits   int64 `reading:"now"` // of the largest semaphore, or 0
	Instances int64 `reading:"now"` // measured so far, whether or not they still exist
}

// TotalWait returns the wait of all waiters.
func (l *Lock) TotalWait() int64 { return l.Wait.Total() }

// LacksThread returns why the kernel's figures for the worker's threads are not its own, or "" if
// they are: it must have been pinned for nearly all of its time.
func (w *Worker) LacksThread() string {
	switch {
	case w.Pinned > 0 && w.Pinned >= w.Overall()-w.Overall()/20, w.Unpinned == "" && w.Pinned == 0:
		return ""
	case w.Pinned == 0:
		return "is not pinned: " + w.Unpinned
	}
	return "was pinned for only a part of the time"
}

// IdleFor returns the worker's idle time that a lock caused.
func (w *Worker) IdleFor(l *Lock) int64 {
	if l.Number >= len(w.IdleCaused) {
		return 0
	}
	return w.IdleCaused[l.Number]
}
