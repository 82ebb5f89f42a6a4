package sched

import (
	"runtime/trace"

	"github.com/spindle/spindle/internal/engine/fiber"
	"github.com/spindle/spindle/internal/engine/fifo"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// A runner is a fiber that runs the worker loop. When a task waits, it keeps the
// runner, and the worker goes on in another. The runner is the [wait.Task] of
// whichever task is on its stack.
type runner struct {
	rt      *Runtime
	fiber   *fiber.Fiber
	worker  *worker // set by each worker that resumes it; nil tells it to end
	labels  goruntime.Labels
	track   *span.Track       // nil unless span is measured
	watched goruntime.Watched // set before the runner is first published

	nested       int                  // how many futures are running in place on its stack
	exitReported bool                 // its task is in a Goexit that the task itself has reported
	nextQueue    *fifo.Queue[*runner] // where it goes when it leaves its worker, if its task waits for nothing
	left         *worker              // the worker and the class that it was last suspended in
	class        *class
	rethrown     *PanicError   // the panic of a stolen half that its task is raising again
	region       *trace.Region // of its task, if that is annotated

	handover wait.Handover
	claim    measure.Claim
	stamp    measure.Stamp // written by whoever queues it
	record   record
}

// Park is part of [wait.Task].
func (r *runner) Park(lock wait.Lock) {
	var row *measure.Row
	if lock != nil {
		row = lock.Row()
	}
	r.handover.Park(func() {
		if r.canSuspend() {
			r.suspend(lock, row)
		} else {
			r.block(lock, row)
		}
	})
}

// canSuspend reports whether the task may leave its worker. A spare might be gone
// before a task that must resume on it is ready.
func (r *runner) canSuspend() bool {
	w := r.worker
	return r.fiber.CanSuspend() && (w.class.homes == nil || !w.isSpare())
}

// stepAside suspends a task that waits for nothing, and queues it.
func (r *runner) stepAside(q *fifo.Queue[*runner]) {
	r.nextQueue = q
	r.suspend(nil, nil)
}

func (r *runner) suspend(lock wait.Lock, row *measure.Row) {
	w, label := r.worker, r.worker.label
	r.left, r.class = w, w.class
	r.track.Pause()
	since := clock.Now()
	ran := w.account.SuspendTask(since)
	r.record.open(lock, label, since)
	if lock != nil {
		r.rt.ledger.Add(&r.claim, row)
		if r.rt.crowded() {
			w.crowdedLock = lock
		}
	}
	r.depart()
	r.fiber.Suspend() // the worker now calls settle
	r.record.close()
	r.arrive()
	if lock != nil {
		r.rt.ledger.Remove(&r.claim)
		r.worker.account.Waited(row, since)
	}
	r.worker.enter(label)
	now := clock.Now()
	r.worker.account.Dequeue(&r.stamp, now)
	r.worker.account.ResumeTask(ran, now)
	r.track.Resume()
}

// settle is the worker's half of a suspension, once the runner has left it.
func (r *runner) settle() {
	if q := r.nextQueue; q != nil {
		r.nextQueue = nil
		r.queueIn(q)
		return
	}
	r.rt.suspended.Inc()
	if r.handover.Settle() {
		r.makeReady()
	}
}

// block waits on the worker, for a task that is bound to its thread.
func (r *runner) block(lock wait.Lock, row *measure.Row) {
	r.record.open(lock, r.worker.label, clock.Now())
	r.rt.stuck.blocked.Add(1)
	r.rt.stuck.tend()
	defer r.rt.stuck.blocked.Add(-1)
	defer r.record.close()
	var reclaimSeat func()
	r.handover.Block(func() {
		r.stall(measure.Parked, row, clock.Now())
		reclaimSeat = r.worker.lendSeat()
	}, func() {
		reclaimSeat()
		r.unstall(clock.Now())
	})
}

// stall records that the task waits, and keeps its worker.
func (r *runner) stall(state measure.State, lock *measure.Row, now int64) {
	r.track.Pause()
	r.worker.account.Stall(state, lock, now)
}

func (r *runner) unstall(now int64) {
	r.worker.account.Unstall(now)
	r.track.Resume()
}

// Unpark is part of [wait.Task].
func (r *runner) Unpark() {
	if r.handover.Unpark() {
		r.makeReady()
	}
}

func (r *runner) makeReady() {
	r.rt.suspended.Dec()
	r.queueIn(&r.class.resumableOn(r.left).ready)
}

func (r *runner) queueIn(q *fifo.Queue[*runner]) {
	c, home := r.class, r.left // r is another's once it is queued
	r.stamp = measure.SharedStamp(q.Len())
	q.Put(r)
	if c.homes == nil {
		c.announce()
		return
	}
	if c.summon(); c.hasSeat() {
		home.wake()
	}
}

// Parked is part of [wait.Task].
func (r *runner) Parked() bool { return r.handover.Parked() }

// BeginSpin is part of [wait.Task].
func (r *runner) BeginSpin(lock *measure.Row, now int64) bool {
	if len(r.rt.workers) == 1 || r.rt.maxSpinners == 0 {
		return false
	}
	r.stall(measure.Spinning, lock, now)
	return true
}

// EndSpin is part of [wait.Task].
func (r *runner) EndSpin(now int64) { r.unstall(now) }

// WorkerID is part of [wait.Task].
func (r *runner) WorkerID() reading.WorkerID {
	if r.worker.isSpare() {
		return reading.External
	}
	return reading.WorkerID{Pool: r.rt.entry.ID(), Index: r.worker.index}
}

// giveWay leaves the worker to a suspended task that is ready. It returns true
// when the worker needs this runner again, and false if it never will.
func (r *runner) giveWay(ready *runner) bool {
	r.worker.successor = ready
	r.depart()
	r.fiber.Suspend()
	r.arrive()
	return r.worker != nil
}

// arrive and depart bracket the time in which the runner may use its worker.
func (r *runner) arrive() {
	if w := r.worker; w != nil {
		w.runner.Store(r)
		w.claimHandle()
	}
}

func (r *runner) depart() {
	if w := r.worker; w != nil {
		w.runner.Store(nil) // between two runners, neither is blocked
		if w.task != nil {
			w.task.owner.Release()
		}
	}
}

// callingRunner returns the runner that the caller is, or nil.
func callingRunner() *runner {
	r, _ := wait.Current().(*runner)
	return r
}

// calledFromInside reports whether the caller is a task of any of rt's pools, or
// stands in for one in Blocking.
func (rt *Runtime) calledFromInside() bool {
	if r := callingRunner(); r != nil {
		return r.rt.family == rt.family
	}
	_, standsIn := rt.head.blocking.Load(goruntime.Current())
	return standsIn
}

// callingWorker returns the worker that the caller runs on, if it is one of rt's.
func (rt *Runtime) callingWorker() *worker {
	if r := callingRunner(); r != nil && r.rt == rt {
		return r.worker
	}
	return nil
}
