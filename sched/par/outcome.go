package par

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/hook"
	"github.com/spindle/spindle/sched"
)

// unclaimedAfter is how long a panic may go without reaching a caller before it
// is printed, so that a hang does not hide it.
const unclaimedAfter = time.Second

// An outcome collects the failures of functions that run outside any Run.
type outcome struct {
	cancel context.CancelCauseFunc // called with the first failure; may be nil

	mu       sync.Mutex // guards the rest
	err      error
	panicked *sched.PanicError
	alarm    *time.Timer // set with panicked
}

// watch is the whole of a task or a goroutine. It calls f and records its error, panic or Goexit.
// In each case it then calls done, which must not wait.
func (o *outcome) watch(f func() error, done func()) {
	returned := false
	defer func() {
		if !returned {
			o.failByPanic(recover())
		}
		hook.Ending()
		done()
	}()
	if err := f(); err != nil {
		o.fail(err)
	}
	returned = true
}

func (o *outcome) fail(err error) {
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

// failByPanic is called while the failing stack is still there.
func (o *outcome) failByPanic(value any) {
	failure, nested := value.(*sched.PanicError)
	if !nested {
		failure = &sched.PanicError{Value: value, Stack: goruntime.FailingStack(value)}
	}
	o.mu.Lock()
	if o.panicked == nil {
		o.panicked = failure
		o.alarm = time.AfterFunc(unclaimedAfter, func() {
			fmt.Fprintf(os.Stderr, "par: a panic has not reached its caller after %v: %v\n", unclaimedAfter, failure)
		})
	}
	o.mu.Unlock()
	o.fail(failure)
}

// claim cancels the context and returns the first error. After a panic it panics.
func (o *outcome) claim() error {
	o.mu.Lock()
	err, panicked, alarm := o.err, o.panicked, o.alarm
	o.mu.Unlock()
	if o.cancel != nil {
		o.cancel(err)
	}
	if panicked != nil {
		alarm.Stop()
		panic(panicked)
	}
	return err
}
