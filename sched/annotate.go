package sched

import (
	"context"
	"runtime/pprof"
	"runtime/trace"
)

// AnnotateTasks sets whether Go's tools see the names from [Task.Named] and
// [WithName]. The default is off.
//
// When on, each named task has the profiler label "task", beside those of its
// Run's context, and is a region of that name in an execution trace. That makes
// a named task dearer, and leaves the others as they are.
func AnnotateTasks(on bool) Option {
	return option(func(c *setup) error {
		c.AnnotateTasks = &on
		return nil
	})
}

// An annotation says how a worker marks the tasks of its current label.
type annotation struct {
	// plain is that label if they need no marks, and else nil. The worker loop runs
	// only its tasks in a row, and so pays nothing for the choice.
	plain    *label
	labelled context.Context // nil if they need no marks
}

// annotation accepts a nil label.
func (l *label) annotation() annotation {
	if l == nil || l.name == "" {
		return annotation{plain: l}
	}
	if !valueOf(l.scope.rt.config.AnnotateTasks) {
		return annotation{plain: l}
	}
	return annotation{labelled: pprof.WithLabels(l.scope.ctx, pprof.Labels("task", l.name))}
}

// beginAnnotation marks the task that r is about to run. Go keeps labels and
// regions by goroutine, so both follow the runner through waits and moves, and
// cover the futures and halves that run in place, which have the same name.
func (r *runner) beginAnnotation() {
	if w := r.worker; w.annotation.labelled != nil {
		r.mark(w.annotation.labelled, w.label.name)
	}
}

func (r *runner) mark(labelled context.Context, name string) {
	pprof.SetGoroutineLabels(labelled)
	r.region = trace.StartRegion(labelled, name)
}

// endAnnotation ends the region of r's latest task. The worker loop has removed
// its labels, as it does after every task.
func (r *runner) endAnnotation() {
	if r.region != nil {
		r.region.End()
		r.region = nil
	}
}
