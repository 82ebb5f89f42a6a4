package sched

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/inline"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// A Future is a result that may not be there yet. Any number of tasks and
// goroutines may wait for it. Get one from [Async], [Then], [WhenAll], [WhenAny]
// or a [Promise].
type Future[R any] struct {
	job  engine.Job             // in use if it came from Async or Then
	from *Task                  // the handle that Async was given
	body func(*Task) (R, error) // its task's alone

	value R // written before the status says resolved
	state state
}

// A state is the part of a future that does not depend on its type.
type state struct {
	status atomic.Pointer[status] // nil until it is resolved, or somebody needs to be told
}

// A status holds what most futures do without, so that they stay small. It never changes.
type status struct {
	listeners *listeners // nil if the future is resolved
	err       error
	path      *span.Path // that led to the result
}

var succeeded = new(status)

// statusOf returns the status of a result that the caller has just made.
func statusOf(err error) *status {
	return inline.Value(func() *status {
		if err == nil && !span.Measuring() {
			return succeeded
		}
		return &status{err: err, path: span.Here()}
	})
}

// futures is what a worker keeps for the futures of one type: Go would allocate
// run anew for each.
type futures[R any] struct {
	run func(*engine.Job, *engine.Runner)
}

//go:noinline
func newFutures[R any](*engine.Worker) *futures[R] { return &futures[R]{runFuture[R]} }

// Trim is part of [engine.Store].
func (*futures[R]) Trim() {}

// Async queues f as a new task of t's Run, and returns its result as a future.
//
// An error resolves the future and nothing more. A panic also fails the Run. If
// the Run is cancelled before f starts, f is dropped, and the future resolves
// with the cause.
func Async[R any](t *Task, f func(*Task) (R, error)) *Future[R] {
	if f == nil {
		panic(errNilFunction("Async"))
	}
	future := &Future[R]{body: f, from: t}
	if h := t.check(); h.Owner.SurelyCaller() || h.Owner.IsCaller() {
		if w := h.Worker; h.Hold.TryEnter() && w.Allowance > 0 && h.Runner.SameLabels() {
			if kind, ok := w.Stores.Futures.(*futures[R]); ok {
				future.job.Run, future.job.Label = kind.run, h.Label
				w.Allowance--
				w.Deque.PushInRoom(&future.job)
				h.Runner.Leave()
				w.Idle.Notify()
				return future
			}
		}
	}
	label, w := t.handle.BeginSpawn("Async")
	if future.job.Label = label; w == nil {
		future.job.Run = runFuture[R]
	} else {
		future.job.Run = storeOf(w, &w.Stores.Futures, newFutures[R]).run
	}
	future.job.EndSpawn(w)
	return future
}

func runFuture[R any](j *engine.Job, r *engine.Runner) {
	var value R
	f, t, label := goruntime.Whole[Future[R]](j), taskOf(r.Task), j.Label
	r.Leave()
	body, ctx := f.body, label.Context()
	if f.body = nil; ctx.Err() != nil {
		r.Cancel()
		r.Omit()
		f.resolve(value, statusOf(context.Cause(ctx)))
		return
	}
	returned := false
	r.BeginMaking(&f.state)
	defer func() {
		if r.EndMaking(); returned {
			return
		}
		panicked := recover()
		err := r.PanicError(panicked)
		defer f.resolve(value, statusOf(err))
		if panicked != nil { // a Goexit goes on, and the worker loop reports it
			label.Panicked(err)
		}
	}()
	value, err := body(t)
	returned = true
	f.resolve(value, statusOf(err))
}

// Ready reports whether Get would return the result at once.
func (f *Future[R]) Ready() bool {
	s := f.state.status.Load()
	return s != nil && s.listeners == nil
}

// result returns the result of a future that is ready.
func (f *Future[R]) result() (R, error) {
	s := f.state.status.Load()
	span.Follow(s.path)
	return f.value, s.err
}

// Get waits for the result. If ctx is done first it returns the cause, and the
// future's task may still be running; a result that is ready beats a done context.
//
// A task should pass its own context, where it can. Get then runs a body that
// nobody has started in place, which is far cheaper than waiting for it. In that
// case it returns only when the body has, even if the Run is cancelled, and a
// Goexit in the body ends the caller too.
func (f *Future[R]) Get(ctx context.Context) (R, error) {
	if ctx == nil {
		var none R
		return none, errNilContext("Get")
	}
	if !f.Ready() && (f.from == nil || !f.from.handle.RunInPlace(ctx, &f.job)) {
		if err := f.wait(ctx); err != nil {
			var none R
			return none, err
		}
	}
	return f.result()
}

// Done returns a channel that is closed once the future is resolved, for use in a select.
func (f *Future[R]) Done() <-chan struct{} {
	if l := f.state.listen(); l != nil {
		return l.signal.Done()
	}
	var resolved wait.Signal
	resolved.Set()
	return resolved.Done()
}

func (f *Future[R]) wait(ctx context.Context) error {
	l := f.state.listen()
	if l == nil {
		return nil
	}
	caller := wait.Current()
	waiting := measure.Signals.Row(wait.CallSite()).BeginWait(wait.WorkerOf(caller), clock.Now())
	err := l.signal.Wait(ctx, caller)
	waiting.End(clock.Now())
	if f.Ready() {
		return nil
	}
	return err
}

func (f *Future[R]) resolve(value R, resolved *status) {
	f.value = value
	if before := f.state.status.Swap(resolved); before != nil {
		before.listeners.tell()
	}
}
