package engine

import (
	"sync/atomic"

	"github.com/spindle/spindle/internal/engine/fiber"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// A Runner is a goroutine that runs tasks, and the [wait.Task] of whichever is on its stack.
// Usually it is a fiber in the worker loop: when its task waits, the task keeps the runner, and
// the worker goes on in another. A runner without a worker runs one task, and ends.
type Runner struct {
	// Each carrier sets these two. They are nil once it knows that it has no worker.
	Worker *Worker
	Hold   *Hold
	Task   *Task // the handle for its task

	pool  *Pool
	fiber *fiber.Fiber
	self  goruntime.Goroutine // set before the runner is published
	state goruntime.Snapshot  // at the start of its task
	label atomic.Pointer[Label]
	width *width // of the loop or fork that it works for

	successor *Runner // for its carrier to resume next; itself, to get a new carrier
	detached
	waiting
	failing
	nested int // how many futures are running in place on its stack

	inner, outer *Runner     // under the race detector: who stands in for it, and for whom it does
	track        *span.Track // nil unless span is measured
	annotation   *annotation // of its task, or nil
}

// Caller returns the runner that the caller is, or nil.
func Caller() *Runner {
	r, _ := wait.Current().(*Runner)
	return r
}

// Label returns that of the runner's task.
func (r *Runner) Label() *Label { return r.label.Load() }

// SameLabels reports whether the task has left its profiler labels alone.
func (r *Runner) SameLabels() bool { return r.state.SameLabels() }

// Enter returns the runner's worker, which it may use until Leave, or nil if it has none.
// r may be nil.
func (r *Runner) Enter() *Worker {
	if r == nil || r.Worker == nil {
		return nil
	}
	if !r.Hold.Enter() {
		r.noticeDetached()
		goruntime.Release(r)
	}
	return r.Worker
}

// Leave lets the monitor take the worker, should the runner block. r may be nil.
func (r *Runner) Leave() {
	if r != nil && r.Hold != nil {
		r.Release()
		r.Hold.Leave()
	}
}

// Release tells the race detector that the runner is done with its worker for now.
func (r *Runner) Release() { goruntime.Release(r) }

// serve is the body of a fiber. A task's Goexit passes through it.
func (r *Runner) serve() {
	r.register()
	defer r.unregister()
	r.arrive()
	defer r.depart()
	for !r.runTasks() {
		continue
	}
}

// runTasks is the worker loop. A task that waits takes this stack with it, so the worker may
// differ after each. It returns false after a panic, and true when the runner should end.
func (r *Runner) runTasks() (ended bool) {
	defer func() {
		if !ended {
			r.failed(recover())
			r.finish()
		}
	}()
	for j := r.next(nil); j != nil; {
		j.Run(j, r)
		r.note.Serial.Add(1)
		if hold := r.Hold; hold == nil || !hold.TryEnter() || !r.state.Same() {
			r.finish()
			j = r.next(nil)
			continue
		}
		w := r.Worker
		w.credits++
		j = nil
		if w.account.Finish() { // nested, since Go makes better code of that than of &&
			if w.resumable.ready.Len()|w.class.preempt.Load() == 0 {
				if j = w.Deque.Pop(); j != nil && j.Label == w.plain {
					w.account.Continue()
					w.dequeued(j)
					continue
				}
			}
		}
		w.account.End(clock.Now())
		j = r.next(j)
	}
	return true
}

// finish is the end of a task that may have lost its worker, or left something behind.
func (r *Runner) finish() {
	if r.Enter() != nil && !r.fiber.CanSuspend() {
		r.giveUpWorker()
	}
	if w := r.Worker; w != nil {
		w.credits++
		w.account.Finish()
		w.account.End(clock.Now())
	} else {
		r.finishDetached()
	}
}

// next returns the job to run, which is j if the caller has taken one already, and starts the
// clock for it. It returns nil when the runner should end.
func (r *Runner) next(j *Job) *Job {
	r.endAnnotation()
	if j != nil && r.Worker.lease.wantsChange() {
		r.Worker.push(j)
		j = nil
	}
	for j == nil || r.Worker.startsDetached(j) {
		if r.Worker != nil && r.Worker.lease.wantsChange() {
			r.giveWay(r)
		}
		if r.Worker == nil {
			return nil
		}
		found := r.Worker.find()
		switch j = found.job; {
		case j != nil:
		case found.resume == nil:
			return nil
		case found.resume.granted != nil:
			r.Worker.grantPermit(found.resume)
		default:
			r.giveWay(found.resume)
		}
	}
	w := r.Worker
	w.admitOthers() // before the task's time begins
	r.switchTo(j.Label)
	r.applyProfile()
	now := clock.Now()
	w.account.Dequeue(&j.stamp, now)
	w.account.Begin(now)
	if goruntime.Race {
		return r.isolated(j)
	}
	return j
}

func (w *Worker) dequeued(j *Job) {
	if j.stamp != 0 {
		w.recordWait(j)
	}
}

//go:noinline
func (w *Worker) recordWait(j *Job) { w.account.Dequeue(&j.stamp, clock.Now()) }

// switchTo gives the runner and its worker a label.
func (r *Runner) switchTo(l *Label) {
	w := r.Worker
	if w.label != l {
		w.switchTo(l)
	}
	if r.Task != w.task {
		if r.releaseHandle(); goruntime.Race { // an isolated task may have read the old one, unordered
			w.task = &Task{Label: l, Ctx: l.ctx, Hold: w.hold, Worker: w}
		}
		r.label.Store(l)
		if r.Task, w.task.Runner = w.task, r; r.pool.span == nil { // else every call takes its slow path
			r.Task.Owner.Claim()
		}
	}
	if w.plain = l; goruntime.Race || l.annotated() || w.blocking.credit > 0 {
		w.plain = nil
	}
}

func (r *Runner) releaseHandle() {
	r.disownHandle()
	r.Task = nil
}

func (r *Runner) disownHandle() {
	if r.Task != nil && r.Task.Worker != nil {
		r.Task.Owner.Release()
	}
}

// giveWay leaves the worker to a suspended task that is ready. It returns when a worker needs this
// runner again, or without a worker if none ever will.
func (r *Runner) giveWay(successor *Runner) {
	r.successor = successor
	r.label.Store(nil)
	r.depart()
	r.fiber.Suspend()
	r.arrive()
}

// end makes a runner that has given way return.
func (r *Runner) end(carrier fiber.Carrier) {
	r.Worker, r.Hold = nil, nil
	carrier.Resume(r.fiber)
}

// arrive and depart bracket the runner's time on a worker.
func (r *Runner) arrive() {
	if w := r.Worker; w != nil {
		r.Hold.Enter() // a contest may be under way, and be meant for the runner before
		r.shownHold.Store(r.Hold)
		w.runner.Store(r)
		w.probe.Follow(r.self)
	}
}

func (r *Runner) depart() {
	if r.releaseHandle(); r.Worker != nil {
		r.Worker.runner.Store(nil)
	}
}

func (r *Runner) register() {
	r.self = goruntime.Self()
	r.number.Store(r.self.Number())
	r.id.Store(uint64(goruntime.Current()))
	if r.note.Serial.Add(1) == 1 {
		r.entry.Task = r
		r.note.Serial.Store(clock.Now() + 2) // above any that this goroutine's ID has had
	}
	wait.Adopt(&r.entry)
	if meter := r.pool.span; meter != nil {
		r.track = meter.NewTrack(r.pinnedThread, r.blockedTime)
	}
}

func (r *Runner) unregister() {
	r.endAnnotation()
	r.track.Close()
	wait.Disown()
}
