package engine

import (
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// beginExternal makes the calling goroutine a runner without a worker.
func (r *Runner) beginExternal(l *Label, measured *measure.External) {
	r.register()
	r.Task, r.state = &l.handle, goruntime.TakeSnapshot()
	r.external, r.blocked = measured, -measured.Blocked()
	r.label.Store(l)
}

// measureExternal starts to measure the calling goroutine as one of the label's tasks.
func (l *Label) measureExternal(detached bool) *measure.External {
	p := l.scope.pool
	p.runtime.monitor.wake()
	return p.ledger.BeginExternal(goruntime.Self(), l.name, detached, measure.Phase{})
}

// externalRunners keeps those that have been used, as a loop can be very short.
var externalRunners = sync.Pool{New: func() any { return new(Runner) }}

func (l *Label) beginExternal(measured *measure.External) *Runner {
	r, _ := externalRunners.Get().(*Runner)
	r.pool = l.scope.pool
	r.beginExternal(l, measured)
	return r
}

func (r *Runner) endExternal() {
	r.endMeasuring()
	r.label.Store(nil)
	r.unregister()
	r.pool, r.Task, r.width, r.track, r.failing = nil, nil, nil, nil, failing{}
	r.handover = wait.Handover{} // its channel may belong to a synctest bubble
	externalRunners.Put(r)
}

// A Function is a task of a label on a new goroutine, and on no worker. There may be very many, so it
// gets a runner only if it calls Spindle. Whoever starts it keeps the label's runtime open.
type Function struct {
	entry    wait.Entry
	Label    *Label
	Holds    *Places // may be nil
	measured *measure.External
	runner   *Runner
}

// Begin is the goroutine's first step.
func (f *Function) Begin() {
	f.measured, f.entry.Lazy = f.Label.measureExternal(false), f
	if wait.Adopt(&f.entry); f.Label.annotated() {
		f.Runner().applyProfile()
	}
}

// Runner may be called only by the function's goroutine.
func (f *Function) Runner() *Runner {
	if f.runner == nil {
		f.runner = f.Label.beginExternal(f.measured)
		f.runner.holds.Store(f.Holds)
	}
	return f.runner
}

// Become is for [wait.Entry].
func (f *Function) Become() wait.Task { return f.Runner() }

// End counts the task. It is the goroutine's last call of the engine.
func (f *Function) End() {
	if r := f.runner; r != nil {
		r.holds.Store(nil)
		r.endExternal()
		return
	}
	f.measured.End(true)
	wait.Disown()
}

// An Ending says how a call has ended.
type Ending struct {
	Panic *PanicError // nil unless it panicked
	Exit  *PanicError // nil unless it called runtime.Goexit
}

// External calls f as a [Function]. Then, however f has ended, it counts the task and calls ended.
func (l *Label) External(holds *Places, f func(*Runner), ended func(Ending)) {
	function, returned := &Function{Label: l, Holds: holds}, false
	function.Begin()
	defer func() {
		var ending Ending
		if !returned {
			ending = function.runner.endingOf(recover())
		}
		function.End()
		ended(ending)
	}()
	f(function.Runner())
	returned = true
}

// Blocking calls f on a goroutine of its own while the caller's task is suspended. It passes on a panic.
func (r *Runner) Blocking(f func()) {
	if r.Enter() == nil && (r == nil || r.permit == nil) {
		f()
		return
	}
	r.Leave()
	defer span.Waited(clock.Now())
	var call outcome
	go r.Label().External(nil, func(r *Runner) {
		r.omitted = true // it is a part of the caller's task
		f()
	}, func(e Ending) {
		call.ending = e
		call.done.Set()
	})
	defer r.WaitOutside()()
	call.await(r)
}
