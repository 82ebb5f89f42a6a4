package engine

import (
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/span"
)

// While span is measured, no runner owns its worker's handle. So every call takes its slow path,
// which leads here, and the fast paths need not know.

type forkSpans struct {
	start  *span.Path
	joined span.Meeting
}

// Spawned is the point of a path at which a task was spawned.
type Spawned struct{ path *span.Path }

// Begin starts the task's own path, on its runner, which end brings to a meeting. s may be nil.
func (s *Spawned) Begin(r *Runner, at *span.Meeting) (end func()) {
	if s == nil {
		return func() {}
	}
	outer := r.track.Begin(s.path, r.Label().name)
	return func() {
		r.track.End(outer, at)
		r.pool.span.Done()
	}
}

func (j *Job) measureSpan() {
	run, s := j.Run, j.Label.scope
	start := Spawned{s.pool.span.Spawn()}
	j.Run = func(_ *Job, r *Runner) {
		defer start.Begin(r, &s.paths)()
		j.Run = run // a frame is used again
		run(j, r)
	}
}

// blockedTime returns a sum that grows by the time for which the runner's task is blocked.
func (r *Runner) blockedTime() int64 {
	if r.Worker != nil && r.Hold.Inside() { // it is in the scheduler, and stays there
		_, blocked := r.Worker.probe.Sums()
		return blocked
	}
	if w := r.Enter(); w != nil {
		defer r.Leave()
		_, blocked := w.probe.Sums()
		return blocked
	}
	if r.external == nil {
		return 0
	}
	return r.blocked + r.external.Blocked()
}

// pinnedThread returns the thread that the runner is on, or nil if that is not pinned.
func (r *Runner) pinnedThread() span.Thread {
	if r.Worker != nil {
		if thread := r.Worker.lease.thread.Load(); thread != nil {
			return queuedThread{thread}
		}
	}
	return nil
}

type queuedThread struct{ *machine.Thread }

func (t queuedThread) Delay() int64 {
	t.Time() // which brings Turns up to date
	return t.Turns().Delay
}
