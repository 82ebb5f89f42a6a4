package measure

import (
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/measure/timeline"
)

// A tracer copies what advance books to a timeline, so the two cannot disagree.
// Account.mu guards it; the worker may read track without.
type tracer struct {
	track *timeline.Track // nil if there is no timeline

	// As of the latest step.
	began, count int64
}

// Trace sends the worker's time to a track, if that is not nil. The worker has not started.
func (a *Account) Trace(track *timeline.Track) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tracer.track = track
}

// Stole counts tasks that the worker has taken from another, whose number is victim.
func (a *Account) Stole(from *Account, victim int, tasks int64) {
	a.stolenTo.Add(tasks)
	from.stolenFrom.Add(tasks)
	if a.tracer.track != nil {
		a.traceToNow().Steal(victim, tasks)
	}
}

// Waited shows on the timeline that the task which now resumes was suspended on a lock.
func (a *Account) Waited(lock *Row, since int64) {
	if a.tracer.track != nil && lock != nil {
		a.traceToNow().Resume(lock.Name(), since)
	}
}

func (a *Account) traceToNow() *timeline.Track {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.advance(clock.Now())
	return a.tracer.track
}

// trace records the time that advance has just booked.
func (a *Account) trace(elapsed int64, before reading.Times) {
	t, count := &a.tracer, a.tasks.count()
	step := timeline.Step{From: a.since - elapsed, To: a.since, Finished: count - t.count}
	switch a.state {
	case Stopped:
		return
	case Scheduling:
		step.Kind = timeline.Scheduling
	case Running:
		step.Kind, step.Fresh, step.Dispatch = timeline.Task, a.tasks.began != t.began, a.times.Scheduling-before.Scheduling
		if a.names.current != nil {
			step.Name = a.names.current.name
		}
	case Spinning:
		if step.Kind = timeline.Spinning; a.culprit != nil {
			step.Kind, step.Name = timeline.LockSpinning, a.culprit.Name()
		}
	case Parked:
		if step.Kind = timeline.Asleep; a.culprit != nil {
			step.Kind, step.Name = timeline.LockAsleep, a.culprit.Name()
		}
	}
	if a.lending {
		step.Kind = timeline.Lent
	}
	t.began, t.count = a.tasks.began, count
	// Samples do not tell where in the step its blocked time lay, so that is drawn at the end.
	blocked := a.times.Blocked - before.Blocked
	step.To -= blocked
	t.track.Add(step)
	if blocked > 0 {
		t.track.Add(timeline.Step{Kind: timeline.Blocked, From: step.To, To: a.since})
	}
}
