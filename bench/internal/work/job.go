// Package work defines the jobs that every contender runs, their right
// answers, and the parts of them that do not depend on a scheduler.
//
// Reading order: job.go (what is asked), tally.go (how tasks are counted),
// then spin.go and uts.go (what tasks compute).
package work

import "time"

// A Kind names an algorithm. Each contender has one implementation of it.
type Kind string

// The kinds of job, and the fields of [Job] that each reads.
const (
	Tree        Kind = "tree"       // each task spawns Fanout more, down to Depth
	Flat        Kind = "flat"       // one task spawns Tasks empty ones
	Outside     Kind = "outside"    // as Flat, from outside the runtime, resting for Gap after each
	Chain       Kind = "chain"      // each of Tasks tasks spawns the next
	Locks       Kind = "locks"      // as Tree; each task spins FreeSteps, then HeldSteps under one mutex
	UTS         Kind = "uts"        // see [Search]
	Mutex       Kind = "mutex"      // a goroutine locks and unlocks Tasks times
	MutexInTask Kind = "mutex-task" // a task does the same
)

// A Job is an algorithm and its size. The native peers read its JSON by
// searching for keys, so it must stay a flat object.
type Job struct {
	Kind        Kind          `json:"kind"`
	Depth       int           `json:"depth,omitempty"`
	Fanout      int           `json:"fanout,omitempty"`
	Tasks       int           `json:"tasks,omitempty"`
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

// A Runner runs jobs of one kind, one at a time, on a runtime that is already up.
type Runner struct {
	Run   func(Job) (Answer, error)
	Close func() error // may be nil
}

// A Starter brings up a contender's runtime.
type Starter func(workers int) (Runner, error)

// Starters holds the kinds of job that a contender implements.
type Starters map[Kind]Starter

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

// Want returns the right answer.
func (j *Job) Want() Answer {
	switch j.Kind {
	case Tree, Locks:
		var want Answer
		for below, width := j.Depth, int64(1); below >= 0; below, width = below-1, width*int64(j.Fanout) {
			want.Tasks += width
			if j.Kind == Locks {
				want.Checksum += uint64(width) * Spin(j.SpinFree(below), j.HeldSteps)
			}
		}
		return want
	case UTS:
		if answer, ok := j.Published(); ok {
			return answer
		}
		return NewSearch(*j).Serial()
	default:
		return Answer{Tasks: int64(j.Tasks)}
	}
}
