package engine

import (
	"context"
	"runtime/pprof"
	"runtime/trace"

	"github.com/spindle/spindle/internal/goruntime"
)

// An annotation shows Go's tools the name of a task.
type annotation struct {
	labelled context.Context
	region   *trace.Region
}

// annotated reports whether Go's tools are to see the name of the label's tasks.
func (l *Label) annotated() bool { return l.name != "" && l.scope.pool.runtime.annotateTasks }

// applyProfile gives the runner the profiler labels of the task that it is about to run. Go keeps
// labels and regions by goroutine, so both follow the runner through waits and moves, and cover the
// futures and halves that run in place.
func (r *Runner) applyProfile() {
	l := r.Label()
	if l.annotated() {
		labelled := pprof.WithLabels(l.ctx, pprof.Labels("task", l.name))
		pprof.SetGoroutineLabels(labelled)
		r.annotation = &annotation{labelled, trace.StartRegion(labelled, l.name)}
	} else {
		l.profile.Set(l.ctx)
	}
	r.state = goruntime.TakeSnapshot()
}

func (r *Runner) endAnnotation() {
	if r.annotation != nil {
		r.annotation.region.End()
		r.annotation = nil
	}
}

// annotate is applyProfile for work that the runner does within other work, until end.
func (r *Runner) annotate() (end func()) {
	l := r.Label()
	if !l.annotated() {
		return func() {}
	}
	labels, ctx, outer, state := goruntime.CurrentLabels(), l.ctx, r.annotation, r.state
	if outer != nil {
		ctx = outer.labelled
	}
	r.applyProfile()
	return func() {
		r.endAnnotation()
		labels.Set(ctx)
		r.annotation, r.state = outer, state
	}
}

// forCaller returns the label for work that the caller starts with ctx, in l's scope.
func (l *Label) forCaller(ctx context.Context, t tags) *Label {
	if l = l.withTags(t); l.annotated() || !goruntime.ReadsLabels { // its profiler labels come from its context
		return new(Label).init(ctx, l.scope, t, goruntime.CurrentLabels())
	}
	return l.withProfile(goruntime.CurrentLabels())
}

// dropProfile keeps the runtime's own time out of the program's profiler labels.
func dropProfile() { goruntime.Labels{}.Set(context.Background()) }
