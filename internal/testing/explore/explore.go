// Package explore runs a small concurrent program under every order of its
// steps. Only tests use it; docs/architecture.md gives the method and its limits.
//
// A program starts threads with [Go], and shares memory through this package's
// stand-ins for atomics, mutexes, channels and contexts. Package rewrite puts
// those into real source. One thread runs at a time, and before each step the
// explorer picks who goes next. It searches the picks depth first, running the
// program again from its start for each.
//
// Reading order: explore.go (the search), thread.go (one run), memory.go.
package explore

import (
	"fmt"
	"math"
	"strings"
)

// Unbounded is a number of preemptions that no schedule reaches.
const Unbounded = math.MaxInt32

// maxSteps is the length at which a schedule counts as a livelock.
const maxSteps = 2000

// Seeded is the number of the seeded bug that is switched on, or 0.
var Seeded int

// A Result is what a search found.
type Result struct {
	Schedules  int      // how often the program ran, to its end or to a known state
	Exhaustive bool     // nothing failed, and the bound left out no schedule
	Failure    *Failure // the first, which ended the search
}

// A Failure is a failed assertion, a panic, a deadlock or a livelock.
type Failure struct {
	Reason   string
	Schedule []string // the steps that lead to it
}

func (f *Failure) String() string { return f.Reason + "\n\t" + strings.Join(f.Schedule, "\n\t") }

// A decision is a place in a run with more than one way on.
type decision struct{ taken, ways int }

// A search is the state that lasts from run to run.
type search struct {
	bound   int
	path    []decision
	visited map[hash]int32 // state → the most preemptions that were left there; nil prunes nothing
	cut     bool           // the bound has ruled out a way
	idle    []*thread
}

// Run tries each schedule of the program that switches away from a thread that
// could go on at most the given number of times. Given the same schedule, the
// program must do the same. Calls must not overlap.
func Run(preemptions int, program func()) Result {
	s := &search{bound: preemptions, visited: map[hash]int32{}}
	return s.complete(program)
}

func (s *search) complete(program func()) Result {
	defer s.endThreads()
	for schedules := 1; ; schedules++ {
		if s.execute(program, false).failure != "" {
			s.visited = nil
			again := s.execute(program, true)
			return Result{Schedules: schedules, Failure: &Failure{again.failure, again.trace}}
		}
		if !s.advance() {
			return Result{Schedules: schedules, Exhaustive: !s.cut}
		}
	}
}

// advance moves to the next path, if there is one.
func (s *search) advance() bool {
	for ; len(s.path) > 0; s.path = s.path[:len(s.path)-1] {
		last := &s.path[len(s.path)-1]
		if last.taken++; last.taken < last.ways {
			return true
		}
	}
	return false
}

// decide follows the path, and extends it by the first way where it ends.
func (r *run) decide(ways int) int {
	if ways == 1 {
		return 0
	}
	if r.depth == len(r.path) {
		r.path = append(r.path, decision{0, ways})
	}
	d := r.path[r.depth]
	if r.depth++; d.ways != ways {
		r.fail(fmt.Sprintf("the program is not deterministic: %d ways where there were %d", ways, d.ways))
		return 0
	}
	return d.taken
}

// known reports whether all that can follow from here has been searched.
// favoured is the thread that can go on without a preemption, if only one can.
func (r *run) known(favoured *thread) bool {
	if r.depth < len(r.path) || r.visited == nil {
		return false
	}
	state, left := r.state(), int32(Unbounded)
	if r.bound != Unbounded {
		if left = int32(r.bound - r.preemptions); favoured != nil {
			state = state.mix(favoured.history)
		}
	}
	if before, seen := r.visited[state]; seen && before >= left {
		return true
	}
	r.visited[state] = left
	return false
}

// state names where the run has got to. A thread's history covers which write
// each of its steps saw, so runs that differ only in the order of independent
// steps have the same state.
func (r *run) state() (sum hash) {
	for _, t := range r.threads {
		sum += t.history
	}
	return sum
}

type hash uint64

// mix ends with the finalizer of SplitMix64.
func (h hash) mix(other hash) hash {
	h = h*0x9e3779b97f4a7c15 + other + 1
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}
