package engine

import (
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/wait"
)

// The race detector takes two tasks on one goroutine to be in order, and so misses their races. In
// its builds a task, half or step therefore runs on a new goroutine, which stands in for the runner.
// The detector sees that start, but not that the runner waits for its end. Only whoever the program
// says must wait for it is ordered after it.

// isolationsPerRun bounds the cost: a worker isolates this much of a Run, and the rest runs as usual.
const isolationsPerRun = 1 << 12

// mayIsolate is false where a task relies on its thread, or on a class's cap as on a lock.
func (w *Worker) mayIsolate() bool {
	return goruntime.Race && w.blocking.isolations > 0 && !w.lease.locked && w.class.cap == 0 && w.pool.span == nil
}

// mayIsolate is also false where the task is followed by its goroutine. It is called inside the guard.
func (r *Runner) mayIsolate() bool {
	switch {
	case r.permit != nil, r.track != nil, r.Label().annotated():
		return false
	case r.Worker == nil:
		return !goruntime.LockedToThread()
	}
	return r.Worker.mayIsolate() && r.fiber.CanSuspend()
}

// isolated returns a job that runs j in isolation.
func (r *Runner) isolated(j *Job) *Job {
	if !r.mayIsolate() {
		return j
	}
	s := j.Label.scope
	return &Job{Run: func(_ *Job, r *Runner) {
		r.isolate(func() { goruntime.Release(s) }, func(inner *Runner) { j.Run(j, inner) })
	}}
}

// Isolate calls f, unordered with the caller's later work until that calls goruntime.Acquire(join).
func Isolate[T any](r *Runner, join *T, f func(*Runner)) {
	if !goruntime.Race {
		f(r)
		return
	}
	if r.Enter(); !r.mayIsolate() {
		r.Leave()
		defer goruntime.Release(join)
		f(r)
		return
	}
	defer r.Leave()
	r.isolate(func() { goruntime.Release(join) }, func(inner *Runner) {
		inner.Leave()
		f(inner)
	})
}

// isolate is called inside the guard, if r has a worker, and returns there. So is f.
func (r *Runner) isolate(release func(), f func(*Runner)) {
	inner := &Runner{pool: r.pool, fiber: r.fiber, width: r.width, nested: r.nested, outer: r}
	inner.takeOver(r)
	inner.making = append(inner.making, r.making...)
	inner.holds.Store(r.holds.Load())
	if r.Worker != nil {
		r.Worker.blocking.isolations--
	}
	r.inner = inner
	var ended sync.WaitGroup
	var failure isolatedFailure
	ended.Add(1)
	go func() {
		inner.register()
		inner.moveIn()
		returned := false
		defer func() {
			if !returned {
				failure.set(inner, recover())
			}
			inner.Enter()
			release()
			goruntime.Unordered(func() {
				inner.disownHandle() // the next goroutine may get this one's identity
				wait.Disown()
				ended.Done()
			})
		}()
		f(inner)
		returned = true
	}()
	goruntime.Unordered(ended.Wait)
	goruntime.Acquire(inner)
	r.inner = nil
	r.takeOver(inner)
	r.moveIn()
	failure.raise(r)
}

// takeOver moves a task from one runner to the other.
func (r *Runner) takeOver(from *Runner) {
	l := from.Label()
	from.disownHandle()
	from.label.Store(nil)
	r.label.Store(l)
	r.Worker, r.Hold, r.external, r.omitted = from.Worker, from.Hold, from.external, from.omitted
}

// moveIn completes takeOver, on the runner's own goroutine.
func (r *Runner) moveIn() {
	r.state, r.Task = goruntime.TakeSnapshot(), nil
	if r.arrive(); r.Worker != nil {
		r.switchTo(r.Label())
	} else if r.Task = &r.Label().handle; r.external != nil {
		r.external.Move(r.self)
	}
	goruntime.Release(r)
}

// innermost returns the runner that stands in for r, or else r.
func (r *Runner) innermost() *Runner {
	for r.inner != nil {
		r = r.inner
	}
	return r
}

func (r *Runner) outermost() *Runner {
	for r.outer != nil {
		r = r.outer
	}
	return r
}

// resumed takes the worker that a carrier has given to the fiber's own runner.
func (r *Runner) resumed() {
	if r.outer != nil {
		own := r.outermost()
		r.Worker, r.Hold = own.Worker, own.Hold
	}
}

// An isolatedFailure orders a failed call before its caller, and tells nothing of one that has returned.
type isolatedFailure struct {
	mu           sync.Mutex
	ending       Ending
	wrapped      bool // the value was a *PanicError already
	exitReported bool
}

func (f *isolatedFailure) set(r *Runner, recovered any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, f.wrapped = recovered.(*PanicError)
	f.ending, f.exitReported = r.endingOf(recovered), r.exitReported
}

func (f *isolatedFailure) raise(r *Runner) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ending != (Ending{}) {
		r.Leave()
	}
	if r.exitReported = r.exitReported || f.exitReported; f.wrapped {
		panic(f.ending.Panic)
	}
	r.raise(f.ending)
}
