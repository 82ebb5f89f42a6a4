package sched

import (
	"github.com/spindle/spindle/internal/measure"
)

// A label is what a task inherits from its parent: its Run and its tags. A worker
// stays on its fast path for as long as its tasks have one label.
type label struct {
	scope *scope
	tags
	handle Task // for tasks that come from no other
}

type tags struct {
	name  string // from measure.Name
	class *class
}

func (l *label) init(s *scope, t tags) *label {
	*l = label{s, t, Task{label: l, ctx: s.ctx}}
	return l
}

func (s *scope) labelOf(t tags) *label {
	if t == s.base.tags {
		return &s.base
	}
	entry, found := s.labels.Load(t)
	if !found {
		entry, _ = s.labels.LoadOrStore(t, new(label).init(s, t))
	}
	l, _ := entry.(*label)
	return l
}

// submit queues a task that has been counted.
func (l *label) submit(f func(*Task)) {
	rt := l.scope.rt
	if rt.span != nil {
		f = l.measuredTask(f)
	}
	if w := rt.callingWorker(); w != nil && w.class == l.class {
		w.spawnCounted(newJob(w, &l.handle, callClosure, f))
		return
	}
	c := l.class
	c.inbox.Put(submission{&l.handle, f, measure.SharedStamp(c.inbox.Len())})
	c.announce()
}

// enter turns the worker to the label of the task that it is about to run, or
// with nil to none.
func (w *worker) enter(l *label) {
	if w.label == l {
		return
	}
	if l == nil || l.scope != w.scope {
		w.returnCredits()
	}
	if w.task != nil {
		w.task.owner.Release()
	}
	w.label, w.scope, w.task, w.annotation = l, nil, nil, l.annotation()
	w.shownLabel.Store(l)
	if l != nil {
		w.scope, w.task = l.scope, &Task{label: l, ctx: l.scope.ctx, worker: w}
		w.claimHandle()
		w.account.Switch(l.name)
	}
}

// claimHandle lets the caller, who is the worker's runner, take the fast paths.
func (w *worker) claimHandle() {
	if w.task != nil && w.rt.span == nil {
		w.task.owner.Claim()
	}
}
