package sched

import (
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

// serve is the body of every runner. It returns when the runner is not needed
// any more, and a task's Goexit passes through it.
func (r *runner) serve() {
	r.labels = goruntime.OwnLabels()
	r.labels.Reset() // inherited from whoever made the runtime
	r.watched = goruntime.Watch()
	r.record.note.Serial.Store(clock.Now() + 1) // above any that this goroutine's ID has had
	wait.Adopt(r)
	defer wait.Disown()
	if meter := r.rt.span; meter != nil {
		r.track = meter.NewTrack(r.pinnedThread)
		defer r.track.Close()
	}
	r.arrive()
	defer r.depart()
	defer r.endAnnotation() // after a Goexit
	for !r.runTasks() {
		continue
	}
}

// runTasks is the worker loop. Tasks are plain calls on this stack, and a task
// that waits takes the stack with it, so r.worker may differ after each call.
// It returns false after a task has panicked.
func (r *runner) runTasks() (finished bool) {
	defer func() {
		if !finished {
			r.recovered(r.panicError(recover()))
		}
	}()
	for j := r.next(nil, clock.Now()); j != nil; {
		j.run(j, r.worker)
		r.record.note.Serial.Add(1)
		r.labels.Reset()
		w := r.worker
		w.credits++
		j = nil
		if !w.account.Finish() { // nested, as in Apply
			if w.resumable.ready.Len()|w.class.summoned.Load() == 0 {
				if j = w.deque.Pop(); j != nil && j.from.label == w.annotation.plain {
					w.dequeued(j)
					continue
				}
			}
		}
		now := clock.Now()
		w.account.EndStretch(now)
		j = r.next(j, now)
	}
	return true
}

// recovered finishes a task that panicked or called Goexit.
func (r *runner) recovered(err *PanicError) {
	defer func() { // even if the failure handler calls Goexit
		r.record.note.Serial.Add(1)
		r.labels.Reset()
		w := r.worker
		w.credits++
		w.account.Finish()
		w.account.EndStretch(clock.Now())
	}()
	if err.Value != nil || !r.exitReported {
		r.worker.scope.panicked(err)
	}
}

// next returns the job to run, which is j if the caller has taken one already,
// and starts the clock for it. It returns nil when the runner should end.
func (r *runner) next(j *job, now int64) *job {
	r.endAnnotation()
	for j == nil {
		switch found := r.worker.find(now); {
		case found.job != nil:
			j = found.job
		case found.resume != nil && r.giveWay(found.resume):
			now = clock.Now()
		default:
			return nil
		}
	}
	w := r.worker
	if l := j.from.label; l != w.label {
		r.fiber.DropThreadLocks() // one Run's mistake must not stop another's tasks from suspending
		w.enter(l)
	}
	w.admitOthers() // before the task's time begins
	r.beginAnnotation()
	now = clock.Now()
	w.account.Dequeue(&j.stamp, now)
	w.account.BeginStretch(now)
	return j
}
