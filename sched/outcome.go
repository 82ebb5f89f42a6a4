package sched

import (
	"github.com/spindle/spindle/internal/wait"
)

// An outcome is how a call on another stack has ended.
type outcome struct {
	done    wait.Signal
	failure *PanicError // these two are written before done is set
	alarm   *alarm
}

// record calls f. A Goexit goes on to end the task, and fails its Run.
func (o *outcome) record(w *worker, f func()) {
	r, returned := w.runner.Load(), false
	r.record.beginMaking(&o.done)
	defer func() {
		r.record.endMaking()
		if !returned {
			o.failure = r.panicError(recover())
			o.alarm = r.rt.alarm(o.failure, false)
		}
		o.done.Set()
	}()
	f()
	returned = true
}

// await waits for the call, and panics if it did. caller may be nil.
func (o *outcome) await(caller *runner) {
	if o.wait(); o.failure != nil {
		caller.rethrow(o.failure)
	}
}

func (o *outcome) wait() {
	o.done.Await()
	o.alarm.stop()
}
