package par

import (
	"context"
	"runtime"
	"sync"

	"github.com/spindle/spindle/internal/engine"
)

// An outcome collects the failures of functions that run outside any Run.
type outcome struct {
	cancel context.CancelCauseFunc // called with the first failure; may be nil

	mu        sync.Mutex // guards the rest
	err       error
	panic     *engine.PanicError
	stopAlarm func() // set with panic
	exited    bool
}

// watch calls f and records its error, panic or Goexit. In each case it then calls done, which must not wait.
func (o *outcome) watch(label *engine.Label, f func() error, done func()) {
	returned := false
	defer func() {
		if !returned {
			o.abort(label, recover())
		}
		done()
	}()
	o.fail(f())
	returned = true
}

// abort is called while the failing stack is still there.
func (o *outcome) abort(label *engine.Label, recovered any) {
	if recovered != nil {
		o.panicked(label, engine.Caller().PanicError(recovered))
		return
	}
	o.mu.Lock()
	o.exited = true
	o.mu.Unlock()
	o.fail(context.Canceled)
}

// fail does nothing if err is nil.
func (o *outcome) fail(err error) {
	if err == nil {
		return
	}
	o.mu.Lock()
	if o.err == nil {
		o.err = err
	}
	first := o.err
	o.mu.Unlock()
	if o.cancel != nil {
		o.cancel(first)
	}
}

// panicked does nothing if failure is nil.
func (o *outcome) panicked(label *engine.Label, failure *engine.PanicError) {
	if failure == nil {
		return
	}
	o.mu.Lock()
	if o.panic == nil {
		o.panic, o.stopAlarm = failure, label.Alarm(failure)
	}
	o.mu.Unlock()
	o.fail(failure)
}

// claim cancels the context and returns the first error. It passes on a panic, or a Goexit that watch has seen.
func (o *outcome) claim() error {
	o.mu.Lock()
	err, failure, stopAlarm, exited := o.err, o.panic, o.stopAlarm, o.exited
	o.mu.Unlock()
	if o.cancel != nil {
		o.cancel(err)
	}
	switch {
	case failure != nil:
		stopAlarm()
		panic(failure)
	case exited:
		runtime.Goexit()
	}
	return err
}
