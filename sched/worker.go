package sched

import (
	"go.uber.org/atomic"
	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/engine/deque"
	"github.com/spindle/spindle/internal/engine/fiber"
	"github.com/spindle/spindle/internal/engine/sleep"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

const (
	dequeCapacity = 256
	runnersKept   = 32
)

// A worker is a goroutine, usually on a pinned thread, that carries one runner
// at a time. Its fields belong to that runner, or between runners to the
// goroutine itself, except where a comment says otherwise.
type worker struct {
	stolenTo, stolenFrom, wakeups, misses atomic.Int64 // published; thieves write stolenFrom
	seating

	deque deque.Deque[job] // padded at both ends; thieves use its Top

	rt    *Runtime
	index int         // -1 for a spare
	near  [][]*worker // the groups that it shares a core, a cache or a node with, the nearest first

	runner                      atomic.Pointer[runner] // between arrive and depart; the watch for blocked workers reads it
	shownLabel                  atomic.Pointer[label]  // label, for reports
	label                       *label                 // of the running or the latest task
	scope                       *scope                 // label's
	task                        *Task                  // the handle for label
	credits                     int64                  // counted in scope.open, and standing for no task
	allowance                   int64                  // spawns that need no checks; each holds a credit besides
	inlineAt                    int64                  // the length of queue from which forks need no further check
	class                       *class                 // of its task and its queue; nil while it has no work
	resumable                   *resumable             // class's, for this worker
	latestFrames, latestFutures store
	annotation                  annotation // label's
	account                     measure.Account

	stores      []store
	fairness    fairness
	turns       turns
	courtesy    courtesy
	crowdedLock wait.Lock // set by a task that has joined a crowd there
	sleeper     sleep.Sleeper
	pace        pace

	carrier     fiber.Carrier
	idleRunners []*runner
	successor   *runner // set by a runner that gives way
	retired     bool    // set by a spare that is not needed any more

	blockedFor int // how many looks in a row have found it blocked; guarded by spares.mu

	// Set before New returns, and only read afterwards.
	thread   *machine.Thread
	unpinned error // why thread is nil

	_ cpu.CacheLinePad
}

func newWorker(rt *Runtime, index int) *worker {
	w := &worker{rt: rt, index: index, sleeper: sleep.NewSleeper()}
	w.deque.Init(dequeCapacity)
	return w
}

func (w *worker) isSpare() bool { return w.index < 0 }

// carry is the body of the worker's goroutine. It returns when the runtime has
// stopped, or the spare has retired. It calls started once the worker can be read.
func (w *worker) carry(thread *machine.Thread, unpinned error, started func()) {
	w.thread, w.unpinned = thread, unpinned
	w.carrier.Locked = thread != nil
	w.account.Enter(measure.Scheduling, clock.Now())
	started()
	w.rt.spares.watch() // it may find work without ever searching
	for r := w.idleRunner(); r != nil; {
		r = w.resume(r)
	}
	for _, r := range w.idleRunners {
		w.end(r)
	}
	w.idleRunners, w.stores, w.latestFrames, w.latestFutures = nil, nil, nil, nil
	w.enter(nil)
	if w.rt.classed {
		w.leaveClass()
	}
	w.rt.stuck.tend() // a spare never sleeps
	w.account.Enter(measure.Stopped, clock.Now())
}

// resume runs r until it leaves, and returns the runner to go on with.
func (w *worker) resume(r *runner) (next *runner) {
	r.worker = w
	switch suspended := w.carrier.Resume(r.fiber); {
	case !suspended && (w.retired || w.rt.stopped.Load()):
		return nil
	case !suspended: // a task called Goexit
	case w.successor == nil: // a task waits
		r.settle()
	default:
		next, w.successor = w.successor, nil
		if len(w.idleRunners) < runnersKept {
			w.idleRunners = append(w.idleRunners, r)
		} else {
			w.end(r)
		}
		return next
	}
	return w.idleRunner()
}

func (w *worker) idleRunner() *runner {
	if last := len(w.idleRunners) - 1; last >= 0 {
		r := w.idleRunners[last]
		w.idleRunners[last] = nil
		w.idleRunners = w.idleRunners[:last]
		return r
	}
	r := &runner{rt: w.rt}
	r.fiber = w.carrier.New(r.serve)
	return r
}

// end makes a runner that has given way return.
func (w *worker) end(r *runner) {
	r.worker = nil
	w.carrier.Resume(r.fiber)
}
