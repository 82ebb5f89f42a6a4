// Package stuck says who waits for what, from a list of tasks that the scheduler
// supplies. graph.go finds what cannot end, traces.go finds the user's lines,
// text.go puts both in words, and judge.go decides when to speak unasked.
// docs/debugging.md states the rules.
package stuck

import (
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/wait"
)

// An Identity names a task for the life of the process.
type Identity struct {
	Goroutine goruntime.ID
	Serial    int64
}

// A Key names something that can be waited for. It is a pointer of any type.
type Key any

// A Task is one goroutine of a runtime, as it was seen.
type Task struct {
	Identity
	Number  uint64 // in stack traces
	Name    string
	Foreign bool // of another runtime than the one that reports
	Active  bool // on a worker: running, or blocked by something of Go's

	// The rest is set if it waits for something of Spindle's.
	Waiting  bool
	Since    int64 // on the clock; it tells the task's waits apart
	Waited   time.Duration
	Deadline bool      // its context will end the wait
	Outside  bool      // it is in Sleep or Blocking
	For      Key       // nil if nothing is known of who will end the wait
	ForName  string    // of the lock, or of the latest signal of package lock
	Hold     wait.Hold // if it waits for a lock
	Delays   []Key     // the futures, halves of forks and Run that cannot end before it goes on
}

func (t *Task) wantsLock() bool { return t.Hold.Kind != "" }
