package explain

// version changes only if a field of the report's JSON changes its meaning.
const version = 1

// A Report explains one or more runs of one program. Times are in seconds, and
// shares run from 0 to 1. Its sentences are printable. Its names and sites are
// the user's own text, which must be escaped wherever it is shown.
type Report struct {
	Version int     `json:"version"` // of this format
	Verdict Verdict `json:"verdict"` // that of the run with the most workers

	// Runs has an entry for each number of workers, the fewest first. Runs
	// that measured the span are left out if there are others.
	Runs []Run `json:"runs"`

	// Bound is nil unless the span was measured, or a lock limits the program.
	Bound *Bound `json:"bound,omitempty"`

	Notes []string `json:"notes,omitempty"` // such as which inputs were of no use
}

// A Run explains the runs on one number of workers. Of repeats it describes the
// one with the median wall time, so that its figures add up.
type Run struct {
	Source     string  `json:"source,omitempty"` // that of its [Input]
	Input      int     `json:"input"`            // the index of its [Input]
	Workers    int     `json:"workers"`
	OfProcess  bool    `json:"of_process,omitempty"` // Workers is GOMAXPROCS, and the split is not that of the counters alone
	Localities int     `json:"localities,omitempty"` // 0 unless there are several; Workers covers them all
	Repeats    int     `json:"repeats"`
	Wall       float64 `json:"wall_s"`
	WallMin    float64 `json:"wall_min_s"`
	WallMax    float64 `json:"wall_max_s"`
	CPU        float64 `json:"cpu_s,omitempty"` // of the process

	Tasks    int64   `json:"tasks,omitempty"`
	MeanTask float64 `json:"mean_task_s,omitempty"`
	Busy     float64 `json:"busy_workers"` // running tasks on a CPU, on average

	// SpeedUp is against the first run, which is taken to scale perfectly if it
	// has several workers. Efficiency is SpeedUp / Workers. Both are 0 if the
	// report has one run.
	SpeedUp    float64 `json:"speed_up,omitempty"`
	Efficiency float64 `json:"efficiency,omitempty"`

	Split   []Part  `json:"split"`            // Useful, then the losses, worst first; the sum is Workers × Wall
	Causes  []Cause `json:"causes,omitempty"` // the losses worth mending, worst first
	Locks   []Lock  `json:"locks,omitempty"`  // the ten that cost the most, worst first
	Verdict Verdict `json:"verdict"`
}

// A Kind is a use of the workers' time. Later releases may add kinds.
type Kind string

// The kinds. Those from Scheduling on are never a [Cause]: Scheduling is the
// ordinary price of tasks, Stolen is the machine's doing, NoWork the clients', and the last two are
// what the figures cannot split.
const (
	Useful         Kind = "useful"
	LockWait       Kind = "lock"
	Serial         Kind = "serial"      // too little parallelism, or a serial phase
	LongTask       Kind = "long-task"   // one long task at the end
	Stage          Kind = "stage"       // the slowest stage of a pipeline
	ClassLimit     Kind = "class-limit" // a class's cap, or the workers that it is allowed
	SmallTasks     Kind = "small-tasks"
	Blocking       Kind = "blocking"
	Collector      Kind = "gc"
	Oversubscribed Kind = "oversubscribed" // more workers than CPUs, or than GOMAXPROCS
	Quota          Kind = "cpu-quota"
	OtherProcess   Kind = "other-process"
	Interference   Kind = "interference" // tasks slow each other down
	Imbalance      Kind = "imbalance"    // between the localities of a job
	Network        Kind = "network"      // waiting for replies, for room or in collective operations
	Scheduling     Kind = "scheduling"
	Stolen         Kind = "stolen"  // by the hypervisor of a virtual machine
	NoWork         Kind = "no-work" // every goroutine waits for something that the program has not asked for, such as a request
	Idle           Kind = "idle"    // outside tasks, for a lock or for want of work
	OffCPU         Kind = "off-cpu" // inside tasks, blocked or kept from a CPU
)

var titles = map[Kind]string{
	Useful:         "useful work",
	LockWait:       "waiting for a lock",
	Serial:         "too little parallelism",
	LongTask:       "one long task at the end",
	Stage:          "a slow stage of a pipeline",
	ClassLimit:     "a class at its limit",
	SmallTasks:     "tasks too small",
	Blocking:       "blocking calls",
	Collector:      "the garbage collector",
	Oversubscribed: "oversubscribed",
	Quota:          "a CPU quota",
	OtherProcess:   "another process on our CPUs",
	Interference:   "work that slows other work down",
	Imbalance:      "uneven work between localities",
	Network:        "waiting for the network",
	Scheduling:     "scheduling",
	Stolen:         "taken by the hypervisor",
	NoWork:         "nothing to do",
	Idle:           "idle, for an unknown reason",
	OffCPU:         "ready or in tasks, but not on a CPU",
}

// Title returns the kind in a few words, as for a legend.
func (k Kind) Title() string {
	if title, ok := titles[k]; ok {
		return title
	}
	return string(k)
}

// A Part is a piece of workers × wall time. A split has a kind at most once.
type Part struct {
	Kind  Kind    `json:"kind"`
	Time  float64 `json:"time_s"`
	Share float64 `json:"share"`
}

// A Cause is a loss with its reason. Each lock is a cause of its own.
type Cause struct {
	Kind     Kind     `json:"kind"`
	Cost     float64  `json:"cost_s"` // of workers × wall time
	Share    float64  `json:"share"`
	Where    string   `json:"where,omitempty"` // the name of the lock, of the tasks or of the busiest locality
	Evidence []string `json:"evidence"`        // sentences
	Try      string   `json:"try"`
	Location

	// Gain is how many times faster the run would be without this loss, at best.
	Gain float64 `json:"gain,omitempty"`
}

// A Lock holds the figures of all the locks of one name.
type Lock struct {
	Name      string  `json:"name"`
	Cost      float64 `json:"cost_s"` // /locks/time/idle-caused
	Wait      float64 `json:"wait_s"`
	Hold      float64 `json:"hold_s"`
	Acquired  int64   `json:"acquired"`
	Contended int64   `json:"contended"`
	Instances int64   `json:"instances"`
	HeldAt    []Site  `json:"held_at,omitempty"`   // the lines that unlocked while others waited, longest first
	WaitedAt  []Site  `json:"waited_at,omitempty"` // longest first
}

// A Site is a line of the program, with the time that it held or waited.
type Site struct {
	Line string  `json:"line"` // FILE:LINE
	Time float64 `json:"time_s"`
}

// An Outcome is the kind of a [Verdict].
type Outcome string

// The outcomes.
const (
	Healthy      Outcome = "healthy"      // it also scales: only a comparison can tell
	NoLossSeen   Outcome = "no-loss-seen" // in one run, which cannot show inflated work
	Explained    Outcome = "explained"
	CannotDecide Outcome = "cannot-decide"
)

// A Verdict is the answer in short.
type Verdict struct {
	Outcome Outcome  `json:"outcome"`
	Cause   Kind     `json:"cause,omitempty"` // the worst, if Explained
	Place   *Place   `json:"place,omitempty"` // that of the worst cause
	Gain    float64  `json:"gain,omitempty"`  // as in [Cause], without all the listed causes
	Summary string   `json:"summary"`
	Next    []string `json:"next,omitempty"` // what to measure next
}

// A Bound says what any number of workers can give at best.
type Bound struct {
	Work float64 `json:"work_s"` // the time on one worker

	// These three are zero unless the span was measured.
	Span         float64 `json:"span_s,omitempty"`
	Parallelism  float64 `json:"parallelism,omitempty"`   // Work / Span
	CriticalPath []Step  `json:"critical_path,omitempty"` // longest first; the sum is Span

	// Lock is the lock that is held the longest, LockHold that time on its
	// hottest instance, and NextHold the same for the runner-up.
	Lock     string  `json:"lock,omitempty"`
	LockHold float64 `json:"lock_hold_s,omitempty"`
	NextHold float64 `json:"next_hold_s,omitempty"`
}

// A Step is the part of the critical path that lies in tasks of one name.
type Step struct {
	Name string  `json:"name"` // or "(unnamed tasks)", or "(outside tasks)"
	Time float64 `json:"time_s"`
}

// SpeedUp returns the most that so many workers can gain over one.
func (b *Bound) SpeedUp(workers int) float64 { return b.limit(workers, b.LockHold) }

// SpeedUpWithoutLock returns what [Bound.SpeedUp] would be if Lock were gone.
func (b *Bound) SpeedUpWithoutLock(workers int) float64 { return b.limit(workers, b.NextHold) }

func (b *Bound) limit(workers int, hold float64) float64 {
	if serial := max(b.Span, hold); serial > 0 {
		return min(float64(workers), max(1, b.Work/serial))
	}
	return float64(workers)
}
