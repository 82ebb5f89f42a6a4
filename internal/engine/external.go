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
func (r *Runner) beginExternal(l *Label, detached bool) {
	r.register()
	r.Task, r.state = &l.handle, goruntime.TakeSnapshot()
	r.external = r.pool.ledger.BeginExternal(r.self, l.name, detached, measure.Phase{})
	r.blocked = -r.external.Blocked()
	r.label.Store(l)
	r.pool.runtime.monitor.wake()
}

// externalRunners keeps those that have been used, as the functions of a Group can be very short.
var externalRunners = sync.Pool{New: func() any { return new(Runner) }}

func (l *Label) beginExternal(detached bool) *Runner {
	r, _ := externalRunners.Get().(*Runner)
	r.pool = l.scope.pool
	r.beginExternal(l, detached)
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

// An Ending says how a call has ended.
type Ending struct {
	Panic *PanicError // nil unless it panicked
	Exit  *PanicError // nil unless it called runtime.Goexit
}

// External calls f on the calling goroutine, as a task of the label that is on no worker. Then,
// however f has ended, it counts the task and calls ended. The goroutine must be new, and the
// caller keeps the label's runtime open. holds may be nil.
func (l *Label) External(holds *Places, f func(*Runner), ended func(Ending)) {
	r, returned := l.beginExternal(false), false
	r.record.holds.Store(holds)
	defer func() {
		var ending Ending
		if !returned {
			ending = r.endingOf(recover())
		}
		r.record.holds.Store(nil)
		r.endExternal()
		ended(ending)
	}()
	if l.annotated() {
		r.applyProfile()
	}
	f(r)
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
