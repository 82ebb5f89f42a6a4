package sched

import (
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/span"
)

// MeasureSpan sets whether the runtime measures the program's work and span, which bound its
// speed-up on any number of workers, and reports them under /span. That adds about a
// microsecond to each task and fork, so the other counters of such a run mislead
// where tasks are short.
func MeasureSpan(on bool) Option {
	return option(func(c *setup) error {
		c.MeasureSpan = &on
		return nil
	})
}

// While span is measured, no runner owns its worker's handle. So every call takes
// its slow path, which leads here, and the fast paths need not know.

// measuredTask returns f as a task of the label that the caller spawns.
func (l *label) measuredTask(f func(*Task)) func(*Task) {
	meter := l.scope.rt.span
	start := meter.Spawn()
	return func(t *Task) {
		track := span.Own()
		defer meter.Done()
		defer track.End(track.Begin(start, l.name), &l.scope.paths)
		f(t)
	}
}

// measureJob is measuredTask for a job that must stay the one that it is.
func (l *label) measureJob(j *job) {
	run := j.run
	task := l.measuredTask(func(t *Task) { run(j, t.worker) })
	j.run = func(_ *job, w *worker) { task(w.task) }
}

// measuredHalf returns f as the halves of a fork that the caller makes.
func measuredHalf[A, R any](l *label, f func(*Task, A) R, joined *span.Meeting) func(*Task, A) R {
	start := span.Here()
	return func(t *Task, arg A) R {
		track := span.Own()
		defer track.End(track.Begin(start, l.name), joined)
		return f(t, arg)
	}
}

// runMeasured is run, with each unit on a path of its own, however the loop is split.
func (l *loop) runMeasured(t *Task, lo, units int) (ran int, err error) {
	track, s := span.Own(), t.label.scope
	outer := track.Begin(l.start, t.label.name)
	defer func() { track.EndAs(ran, outer, &s.paths) }()
	return l.run(s.ctx, lo, units)
}

// pinnedThread returns the thread that the runner is on, or nil if that is not pinned.
func (r *runner) pinnedThread() span.Thread {
	if thread := r.worker.thread; thread != nil {
		return queuedThread{thread}
	}
	return nil
}

type queuedThread struct{ *machine.Thread }

func (t queuedThread) Delay() int64 {
	t.Time() // which brings Turns up to date
	return t.Turns().Delay
}
