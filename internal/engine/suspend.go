package engine

import (
	"runtime"

	"github.com/spindle/spindle/internal/engine/fifo"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/wait"
)

// waiting is a runner's state while its task waits for something of Spindle's.
type waiting struct {
	entry    wait.Entry
	handover wait.Handover
	claim    measure.Claim
	stamp    measure.Stamp // written by whoever queues it
	record

	nextQueue *fifo.Queue[*Runner] // where it goes when it leaves its worker, if its task waits for nothing
	left      *Worker              // that it was last suspended on
}

// Park is part of [wait.Task].
func (r *Runner) Park(lock wait.Lock) {
	var row *measure.Row
	if lock != nil {
		row = lock.Row()
	}
	r.handover.Park(func() {
		if r.Enter() != nil && !r.fiber.CanSuspend() {
			r.giveUpWorker()
		}
		if r.Worker == nil {
			r.block(lock, row)
			return
		}
		block := goruntime.BeginBlock()
		r.suspend(lock, row)
		r.Leave()
		block.End()
	})
	goruntime.Release(r)
}

// Yield lets the caller's worker run other tasks first.
func Yield() {
	r := Caller()
	w := r.Enter()
	stepped := w != nil && r.stepAside(&w.resumable.yielded)
	switch r.Leave(); {
	case stepped:
	case r != nil && r.permit != nil:
		r.returnPermit()
		r.queueForPermit(&r.permit.resumableOn(r.left).yielded)
	default:
		runtime.Gosched()
	}
}

// stepAside suspends a task that waits for nothing, and queues it. It reports whether it could.
func (r *Runner) stepAside(q *fifo.Queue[*Runner]) bool {
	if !r.fiber.CanSuspend() {
		return false
	}
	r.Worker.fairness.tookTurn = true // or its own turn might come first
	r.nextQueue = q
	r.suspend(nil, nil)
	return true
}

func (r *Runner) suspend(lock wait.Lock, row *measure.Row) {
	w, p := r.Worker, r.pool
	r.left, w.idling.afterWait = w, lock == nil
	r.track.Pause()
	since := clock.Now()
	phase := w.account.Suspend(since)
	r.open(lock, since)
	if lock != nil {
		p.ledger.Add(&r.claim, row)
		if p.crowded(p.lockWaiters.Add(1)) {
			w.blocking.convoy = lock
		}
	}
	r.depart()
	r.fiber.Suspend() // the carrier now calls settle
	r.resumed()
	r.close()
	r.arrive()
	if w = r.Worker; lock != nil {
		p.lockWaiters.Add(-1)
		p.ledger.Remove(&r.claim)
		w.account.Waited(row, since)
	}
	r.switchTo(r.Label())
	r.state.Moved()
	now := clock.Now()
	w.account.Dequeue(&r.stamp, now)
	w.account.Resume(phase, now)
	r.track.Resume()
}

// settle is the carrier's half of a suspension, once the runner has left it.
func (r *Runner) settle() {
	if q := r.nextQueue; q != nil {
		r.nextQueue = nil
		r.queueIn(q)
		return
	}
	r.pool.suspended.Add(1)
	if r.handover.Settle() {
		r.makeReady()
	}
}

// Unpark is part of [wait.Task].
func (r *Runner) Unpark() {
	if r.handover.Unpark() {
		r.makeReady()
	}
}

func (r *Runner) makeReady() {
	r.pool.suspended.Add(-1)
	r.queueIn(&r.Label().class.resumableOn(r.left).ready)
}

func (r *Runner) queueIn(q *fifo.Queue[*Runner]) {
	c, home := r.Label().class, r.left // r is another's once it is queued
	r.stamp = measure.SharedStamp(q.Len())
	q.Put(r.outermost())
	if c.homes == nil {
		c.announce()
	} else if c.preemptLower(); c.hasPermit() {
		home.wake()
	}
}

// block waits as a goroutine does, for a task that has no worker.
func (r *Runner) block(lock wait.Lock, row *measure.Row) {
	r.open(lock, clock.Now())
	defer r.close()
	var resume func()
	r.handover.Block(func() {
		r.pool.suspended.Add(1)
		r.track.Pause()
		resume = r.external.Pause(row)
		r.returnPermit()
	}, func() {
		r.awaitPermit()
		resume()
		r.track.Resume()
		r.pool.suspended.Add(-1)
	})
}

// Parked is part of [wait.Task].
func (r *Runner) Parked() bool { return r.handover.Parked() }

// BeginSpin is part of [wait.Task].
func (r *Runner) BeginSpin(lock *measure.Row, now int64) bool {
	p := r.pool
	if p.maxSpinners == 0 || len(p.workers) == 1 && r.Worker != nil {
		return false
	}
	if w := r.Enter(); w != nil {
		r.track.Pause()
		w.account.BeginSpin(lock, now)
	}
	return true
}

// EndSpin is part of [wait.Task].
func (r *Runner) EndSpin(now int64) {
	if w := r.Worker; w != nil {
		w.account.EndSpin(now)
		r.track.Resume()
		r.Leave()
	}
}

// WorkerID is part of [wait.Task].
func (r *Runner) WorkerID() reading.WorkerID {
	if r.Worker == nil {
		return reading.External
	}
	return reading.WorkerID{Pool: r.pool.entry.ID(), Index: r.Worker.Index}
}

// WorkerIndex returns the number of the caller's worker if that is of t's pool, and else -1.
func (t *Task) WorkerIndex() int {
	r, index := t.Caller(), -1
	if w := r.Enter(); w != nil && w.pool == t.Label.scope.pool {
		index = w.Index
	}
	r.Leave()
	return index
}
