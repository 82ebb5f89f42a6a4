package sched

import (
	"context"
	"sync/atomic"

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
	job                         // in use if it came from Async
	body func(*Task) (R, error) // its task's alone

	value  R                      // written before the status says resolved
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
type futures[R any] struct{ run func(*job, *worker) }

//go:noinline
func newFutures[R any](*worker) *futures[R] {
	return &futures[R]{func(j *job, w *worker) { goruntime.Whole[Future[R]](j).call(w) }}
}

func (*futures[R]) trim() {}

// Async queues f as a new task of t's Run, and returns its result as a future.
//
// An error resolves the future and nothing more. A panic also fails the Run. If
// the Run is cancelled before f starts, f is dropped, and the future resolves
// with the cause.
func Async[R any](t *Task, f func(*Task) (R, error)) *Future[R] {
	if f == nil {
		panic(errNilFunction("Async"))
	}
	future := &Future[R]{body: f}
	if t != nil && (t.owner.SurelyCaller() || t.owner.IsCaller()) {
		t.worker.spawn(future.asJob(t.worker, t))
	} else if w := t.count("Async"); w == nil {
		t.label.submit(future.callAsTask)
	} else {
		j := future.asJob(w, t)
		if w.rt.span != nil {
			t.label.measureJob(j)
		}
		w.spawnCounted(j)
	}
	return future
}

func (f *Future[R]) asJob(w *worker, from *Task) *job {
	return inline.Value(func() *job {
		kind, ok := w.latestFutures.(*futures[R])
		if !ok {
			kind = storeOf(w, newFutures[R])
			w.latestFutures = kind
		}
		f.run, f.from = kind.run, from
		return &f.job
	})
}

func (f *Future[R]) callAsTask(t *Task) { f.call(t.worker) }

func (f *Future[R]) call(w *worker) {
	var value R
	body, s := f.body, w.scope
	f.body = nil
	if s.ctx.Err() != nil {
		w.account.Cancel(true)
		f.resolve(value, statusOf(context.Cause(s.ctx)))
		return
	}
	r, returned := w.runner.Load(), false
	r.record.beginMaking(&f.status)
	defer func() {
		r.record.endMaking()
		if returned {
			return
		}
		panicked := recover()
		err := r.panicError(panicked)
		defer f.resolve(value, statusOf(err))
		if panicked != nil { // a Goexit goes on, and the worker loop reports it
			s.panicked(err)
		}
	}()
	value, err := body(w.task)
	returned = true
	f.resolve(value, statusOf(err))
}

// Ready reports whether Get would return the result at once.
func (f *Future[R]) Ready() bool {
	s := f.status.Load()
	return s != nil && s.listeners == nil
}

// result returns the result of a future that is ready.
func (f *Future[R]) result() (R, error) {
	s := f.status.Load()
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
	if !f.Ready() && !f.runInPlace(ctx) {
		if err := f.wait(ctx); err != nil {
			var none R
			return none, err
		}
	}
	return f.result()
}

// maxNested keeps a long chain of futures from overflowing one stack.
const maxNested = 1000

// runInPlace runs the body on the caller's stack, if it is still in the caller's
// own queue and the caller has no deadline of its own to keep.
func (f *Future[R]) runInPlace(ctx context.Context) bool {
	if f.from == nil {
		return false
	}
	w := f.from.callingWorker()
	if w == nil || w.label != f.from.label || ctx != w.scope.ctx && ctx.Done() != nil {
		return false
	}
	if w.rt.classed {
		w = w.offerTurnAtFork()
	}
	// Outside a Run, a Goexit in the body would end the caller unreported.
	r := w.runner.Load()
	if r.nested == maxNested || w.scope.isBackground() || !w.reclaim(&f.job) {
		return false
	}
	w.dequeued(&f.job)
	outer := w.account.Nest()
	r.nested++
	defer func() {
		r.nested--
		if r.worker.account.Unnest(outer) {
			r.worker.admitOthers()
		}
	}()
	f.run(&f.job, w)
	return true
}

func (f *Future[R]) wait(ctx context.Context) error {
	l := f.listen()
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
	if before := f.status.Swap(resolved); before != nil {
		before.listeners.tell()
	}
}
