package engine

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/engine/deque"
	"github.com/spindle/spindle/internal/engine/fiber"
	"github.com/spindle/spindle/internal/engine/handoff"
	"github.com/spindle/spindle/internal/engine/sleep"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
)

const (
	dequeCapacity = 256
	runnersKept   = 32
)

// A Worker is the right to run a pool's tasks. Its fields belong to whoever is inside its
// Hold, except where a comment says otherwise.
type Worker struct {
	account measure.Account  // first, for its alignment on 32-bit CPUs
	Deque   deque.Deque[Job] // padded at both ends; thieves use its Top

	// Fixed before it starts.
	Idle  *sleep.Group // the pool's
	pool  *Pool
	Index int
	near  [][]*Worker // the groups that it shares a core, a cache or a node with, the nearest first
	probe *goruntime.Probe

	hold   *Hold
	runner atomic.Pointer[Runner] // the monitor reads it; nil between two runners

	label     *Label // of the running or the latest task
	plain     *Label // label, if its tasks need nothing done between them
	task      *Task  // the handle for label
	credits   int64  // counted in label's scope, and standing for no task
	Allowance int64
	Stores    Stores

	class     *class     // of its task and its deque; nil while it has no work
	resumable *resumable // class's, for this worker
	turns     *turns     // nil in a pool without classes
	shownClasses

	idling      idling
	fairness    fairness
	blocking    blocking
	lease       lease
	idleRunners []*Runner

	_ cpu.CacheLinePad
}

// A Hold is one carrier's possession of a worker.
type Hold struct {
	_ cpu.CacheLinePad
	handoff.Guard
	Inlined     relaxed.Int64 // forks that ran as plain calls; the holder writes it, also outside the guard
	InlineUntil int64         // the value of Inlined at which a fork takes its slow path
	steps       relaxed.Int64 // of loops; likewise

	taking       sync.Mutex // held while the monitor takes the worker
	inlinedTaken int64      // how much of Inlined the worker's account has; under taking
	_            cpu.CacheLinePad
}

// Stores is what package sched keeps on a worker for the tasks of each type.
type Stores struct {
	Frames, Futures Store // the latest used
	All             []Store
}

// A Store can give back what a burst of tasks has left.
type Store interface{ Trim() }

// start gives the worker a new carrier. The caller has been its holder, and is no more.
func (w *Worker) start() (inlinedTaken int64) {
	w.hold = &Hold{InlineUntil: w.pool.inlineUntil()}
	w.hold.Enter()
	inlinedTaken = w.account.CountInlinedIn(&w.hold.Inlined)
	w.forgetLabel()
	w.runner.Store(nil)
	w.goCarry()
	return inlinedTaken
}

// carry is the body of a carrier. It returns when the pool has stopped, the worker has been
// taken from it, or it is to be replaced for its lease's sake.
// keepThread says that a task has left the thread locked, so that it must end with the carrier.
func (w *Worker) carry(carrier fiber.Carrier) (keepThread bool) {
	dropProfile()
	for r := w.idleRunner(carrier); ; {
		r.Worker, r.Hold = w, w.hold
		suspended := carrier.Resume(r.fiber)
		switch left := r.innermost(); {
		case left.Worker == nil:
			return r.fiber.PassedThreadLock()
		case !suspended && w.pool.stopped.Load():
			w.stop(carrier)
			return false
		case !suspended: // a task called Goexit
			r = w.idleRunner(carrier)
		case left.successor == nil: // a task waits
			left.settle()
			r = w.idleRunner(carrier)
		case left.successor == r:
			r.successor, w.idleRunners = nil, append(w.idleRunners, r)
			w.start()
			return false
		default:
			next := r.successor
			if r.successor = nil; len(w.idleRunners) < runnersKept {
				w.idleRunners = append(w.idleRunners, r)
			} else {
				r.end(carrier)
			}
			r = next
		}
	}
}

func (w *Worker) stop(carrier fiber.Carrier) {
	for _, r := range w.idleRunners {
		r.end(carrier)
	}
	w.idleRunners, w.Stores = nil, Stores{}
	w.forgetLabel()
	if w.turns != nil {
		w.leaveClass()
	}
	w.probe.Follow(goruntime.Goroutine{})
	w.account.Enter(measure.Stopped, clock.Now())
}

func (w *Worker) idleRunner(carrier fiber.Carrier) *Runner {
	if last := len(w.idleRunners) - 1; last >= 0 {
		r := w.idleRunners[last]
		w.idleRunners[last], w.idleRunners = nil, w.idleRunners[:last]
		return r
	}
	r := &Runner{pool: w.pool}
	r.fiber = carrier.New(r.serve)
	return r
}

// switchTo turns the worker to the label of the task that it is about to run.
func (w *Worker) switchTo(l *Label) {
	if w.label == nil || w.label.scope != l.scope {
		w.returnCredits()
		w.blocking.isolations = isolationsPerRun
	}
	w.label, w.task = l, &Task{Label: l, Ctx: l.ctx, Hold: w.hold, Worker: w}
	w.account.Switch(l.name)
}

// forgetLabel lets go of the latest Run.
func (w *Worker) forgetLabel() {
	w.returnCredits()
	w.label, w.plain, w.task = nil, nil, nil
}
