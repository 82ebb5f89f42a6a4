// Package work defines the jobs that every contender runs, their right
// answers, and the parts of them that do not depend on a scheduler.
//
// Reading order: job.go (what is asked), runner.go (how it is run), tally.go
// (how tasks are counted), then a file for each thing that tasks compute.
package work

import "time"

// A Kind names an algorithm. Each contender has one implementation of it.
type Kind string

// The kinds of job, and the fields of [Job] that each reads.
const (
	Tree         Kind = "tree"          // each task spawns Fanout more, down to Depth
	Flat         Kind = "flat"          // one task spawns Tasks empty ones
	Outside      Kind = "outside"       // as Flat, from outside the runtime, resting for Gap after each
	Chain        Kind = "chain"         // each of Tasks tasks spawns the next
	Locks        Kind = "locks"         // as Tree; each task spins FreeSteps, then HeldSteps under one mutex
	UTS          Kind = "uts"           // see [Search]
	Mutex        Kind = "mutex"         // a goroutine locks and unlocks Tasks times
	MutexInTask  Kind = "mutex-task"    // a task does the same
	Grain        Kind = "grain"         // as Tree; each task spins FreeSteps
	Alloc        Kind = "alloc"         // as Tree; each task calls [Churn], beside a heap of LiveBytes
	Queens       Kind = "nqueens"       // a task for each placement on a [Board] of Size
	Sleepers     Kind = "sleepers"      // as Flat; each task sleeps for Gap
	Fib          Kind = "fib"           // Fibonacci number Size, with a fork at every call
	Skynet       Kind = "skynet"        // sums the numbers of the leaves Depth levels down, [SkynetFanout] children a task
	Halves       Kind = "halves"        // see [Meeting]
	Loop         Kind = "loop"          // see [Items]
	SmallLoop    Kind = "small-loop"    // the same, for a loop so short that starting it is the cost
	Matmul       Kind = "matmul"        // see [Product]
	Sort         Kind = "sort"          // sorts Size random numbers
	SortPattern  Kind = "sort-pattern"  // sorts Size numbers that follow a Pattern
	RoundTrip    Kind = "roundtrip"     // see [Tripping]
	Suspended    Kind = "suspended"     // see [Suspending]
	Shares       Kind = "shares"        // two classes with backlogs of Tasks in all; a short task spins FreeSteps
	Increment    Kind = "increment"     // a task adds one to a user's counter Tasks times
	IncrementAll Kind = "increment-all" // a task on each worker does the same, to one counter
	Snapshot     Kind = "snapshot"      // as RoundTrip; a trip reads every counter, once Size named locks have been used
)

// A Job is an algorithm and its size. The native peers read its JSON by
// searching for keys, so it must stay a flat object.
type Job struct {
	Kind        Kind          `json:"kind"`
	Depth       int           `json:"depth,omitempty"`
	Fanout      int           `json:"fanout,omitempty"`
	Tasks       int           `json:"tasks,omitempty"`
	Size        int           `json:"size,omitempty"`
	Rising      bool          `json:"rising,omitempty"`
	Pattern     Pattern       `json:"pattern,omitempty"`
	LongClass   string        `json:"long_class,omitempty"` // the class whose tasks are the long ones
	Traffic     bool          `json:"traffic,omitempty"`    // asks for the readings of steals and wake-ups
	LiveBytes   int           `json:"live_bytes,omitempty"`
	Patience    time.Duration `json:"patience_ns,omitempty"`
	FreeSteps   int           `json:"free_steps,omitempty"`
	HeldSteps   int           `json:"held_steps,omitempty"`
	Seed        uint32        `json:"seed,omitempty"`
	RootFanout  int           `json:"root_fanout,omitempty"`
	Probability float64       `json:"probability,omitempty"`
	Gap         time.Duration `json:"gap_ns,omitempty"`
	Silence     time.Duration `json:"silence_ns,omitempty"` // how long to watch the idle runtime afterwards
}

// An Answer is what a run found. Fields that its kind has no use for are zero.
type Answer struct {
	Tasks    int64  `json:"tasks"`
	Leaves   int64  `json:"leaves"`
	Depth    int    `json:"depth"`
	Checksum uint64 `json:"checksum"`
}

// Children returns how many tasks a task of a regular tree spawns, given the
// number of levels below it.
func (j *Job) Children(below int) int {
	if below == 0 {
		return 0
	}
	return j.Fanout
}

// Rest pauses an outside producer after a task.
func (j *Job) Rest() {
	if j.Gap > 0 {
		time.Sleep(j.Gap)
	}
}

// Want returns the right answer, and the number of tasks, forks or items in the job.
func (j *Job) Want() (want Answer, tasks int64) {
	switch j.Kind {
	case Tree, Grain, Locks, Alloc:
		want = j.wantOfTree()
	case UTS:
		var published bool
		if want, published = j.Published(); !published {
			want = NewSearch(*j).Serial()
		}
	case Fib:
		return wantOfFib(j.Size)
	case Skynet:
		return wantOfSkynet(j.Depth)
	case Queens:
		solutions, placements := NewBoard(j.Size).Solve()
		return Answer{Checksum: solutions}, placements
	case Loop:
		return j.wantOfLoop(), int64(j.Size)
	case SmallLoop:
		return j.wantOfLoop(), int64(j.Tasks)
	case Matmul:
		return wantOfMatmul(j.Size), int64(j.Size) * int64(j.Size)
	case Sort, SortPattern:
		want = Answer{Tasks: int64(j.Size), Checksum: sortAnswer(j.sortInput()).Checksum}
	case Halves:
		return Answer{Tasks: 2 * int64(j.Tasks)}, int64(j.Tasks)
	default:
		want.Tasks = int64(j.Tasks)
	}
	return want, want.Tasks
}

func (j *Job) wantOfTree() Answer {
	var want Answer
	for below, width := j.Depth, int64(1); below >= 0; below, width = below-1, width*int64(j.Fanout) {
		want.Tasks += width
		switch j.Kind {
		case Locks:
			want.Checksum += uint64(width) * Spin(j.SpinFree(below), j.HeldSteps)
		case Alloc:
			want.Checksum += uint64(width) * Churn(below)
		default:
		}
	}
	return want
}
