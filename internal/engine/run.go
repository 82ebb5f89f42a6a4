package engine

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

var errOtherBubble = errors.New("sched: a runtime made outside a synctest bubble cannot work for a caller inside it; make one in the bubble")

// admit counts one more task in the background, unless the runtime is closed.
func (p *Pool) admit() bool {
	return (!p.runtime.closing.Load() || p.runtime.CalledFromInside()) && p.background.retain()
}

// Admit counts one more task in the background, for a caller that will wait for it. While the
// runtime drains, it also lets in a goroutine that works for a task, with that task's context.
func (p *Pool) Admit(ctx context.Context) error {
	switch rt := p.runtime; {
	case !rt.inBubble && clock.InBubble() && Caller() == nil:
		return errOtherBubble
	case p.admit(), ctx.Err() == nil && rt.gaveOut(ctx) && p.background.retain():
		return nil
	}
	return ErrClosed
}

// Run runs root in a new scope, which has been admitted, and returns its first failure or the
// cause of its context.
func (p *Pool) Run(ctx context.Context, root func(*Runner)) error {
	caller, s := Caller(), new(scope)
	s.isMain = caller == nil && ctx.Value(mainKey{}) != nil && !p.runtime.gaveOut(ctx)
	// A Close that runs out of time reaches such a Run through its parent's context.
	inherits := caller != nil && caller.pool == p && ctx == caller.Label().ctx
	tags, ctx, err := p.tagsFor(ctx, caller)
	if err != nil {
		p.background.release(1)
		return err
	}
	s.init(ctx, p, tags, goruntime.CurrentLabels())
	if !inherits && !p.runtime.shared {
		defer s.followClosing()()
	}
	asleep := p.idle.Searching() == 0
	s.base.Submit(root)
	if caller == nil {
		defer p.spinFor(&s.ended, asleep)()
	}
	if err = s.await(); caller != nil && caller.pool == p {
		s.paths.Leave()
	}
	return err
}

// maxPasses is the most calls that go without spinning after a spin in vain.
const maxPasses = 256

// callers is what a pool has learnt of the goroutines that wait for it. Any of them writes it,
// in no order: it is only a hint.
type callers struct {
	returnedAt atomic.Int64
	passes     atomic.Int32 // how many more calls do not spin
	penalty    atomic.Int32 // what passes was last set to
}

// spinFor spins for a while for the end of a goroutine's Run. Waking a thread costs many times
// a short Run. So while short Runs follow each other, the caller spins as the worker does, and
// neither has to be woken.
func (p *Pool) spinFor(ended *wait.Signal, workerAsleep bool) (returning func()) {
	c := &p.callers
	switch {
	case !p.maySpin():
	case c.passes.Load() > 0:
		c.passes.Add(-1)
	case clock.Now()-c.returnedAt.Load() < searchFor:
		if workerAsleep {
			runtime.Gosched() // the woken worker is next in line for this goroutine's P
		}
		if penalty := c.penalty.Load(); !p.spinUntil(ended) {
			c.penalty.Store(min(2*penalty+1, maxPasses))
			c.passes.Store(c.penalty.Load())
		} else if penalty > 0 {
			c.penalty.Store(penalty - 1)
		}
	}
	return func() { c.returnedAt.Store(clock.Now()) }
}

func (p *Pool) maySpin() bool { return p.runtime.cpus > 1 && p.limits.Most > 0 && !p.runtime.inBubble }

// spinUntil gives up after a while, and at once if a worker needs the CPU.
func (p *Pool) spinUntil(s *wait.Signal) (set bool) {
	for deadline := clock.Now() + searchFor; !s.IsSet(); {
		if p.runtime.holdsEveryP() || spin.For(lookEvery/4) > deadline {
			return false
		}
	}
	return true
}

// Background returns the label of tasks that belong to no Run, for the caller to Submit one.
func (p *Pool) Background() *Label { return p.background.base.withProfile(goruntime.CurrentLabels()) }

// BackgroundFor is Background with the name, the class and the values of ctx, but not its end.
func (p *Pool) BackgroundFor(ctx context.Context) (*Label, error) {
	tags, inner, err := p.tagsFor(ctx, Caller())
	switch base := &p.background.base; {
	case err != nil:
		return nil, err
	case ctx == context.Background():
		return base.withTags(tags).withProfile(goruntime.CurrentLabels()), nil
	default:
		values := withValues{base.ctx, context.WithoutCancel(p.mark(inner))}
		return new(Label).init(values, base.scope, tags, goruntime.CurrentLabels()), nil
	}
}

// withValues is a context with the values of another.
type withValues struct {
	context.Context
	values context.Context
}

func (c withValues) Value(key any) any {
	if value := c.values.Value(key); value != nil {
		return value
	}
	return c.Context.Value(key) // which is how package context finds what cancels it
}

// Apply queues j as a task of a label from Background, unless the runtime is closed.
func (l *Label) Apply(j *Job) error {
	if !l.scope.pool.admit() {
		return ErrClosed
	}
	j.Label = l
	j.Submit()
	return nil
}

// Go queues f as a task that belongs to no Run, under the name and class of ctx.
func Go(ctx context.Context, f func()) error {
	team, _, err := NewTeam(ctx)
	if err == nil {
		team.label.Submit(func(r *Runner) { r.ownFailures(f) }) // it takes over the team's count
	}
	return err
}

// RunInPlace makes the caller, which is a task of Go, the root of a new Run with its own name and
// class. ended gets what Run would return, even after a Goexit. The task is suspended only if
// others of that Run outlast it.
func RunInPlace(ctx context.Context, root func(*Task) error, ended func(error)) {
	r, s := Caller(), new(scope)
	p, outer := r.pool, r.Label()
	p.background.retain()         // the Run's own
	_, ctx, _ = p.tagsFor(ctx, r) // Go has applied them
	s.init(ctx, p, outer.tags, outer.profile)
	if !p.runtime.shared {
		defer s.followClosing()()
	}
	returned := false
	defer func() {
		if !returned {
			s.panicked(r.PanicError(recover()))
		}
		r.relabel(outer)
		s.release(1)
		err := s.await()
		s.paths.Leave()
		ended(err)
	}()
	r.relabel(&s.base)
	s.base.Fail(root(r.Task))
	returned = true
}

// relabel gives the running task another label of its class, with the same profile.
func (r *Runner) relabel(l *Label) {
	w := r.Enter()
	if w == nil {
		r.relabelDetached(l)
		return
	}
	now := clock.Now()
	phase := w.account.Interrupt(now)
	r.switchTo(l)
	w.account.Resume(phase, now)
	r.Leave()
}

// Omit keeps the calling task out of every count, for it has done none of the program's work.
// It must not wait afterwards.
func (r *Runner) Omit() {
	if w := r.Enter(); w != nil {
		w.account.Omit()
		r.Leave()
	} else {
		r.omitted = true
		r.Release()
	}
}

// Cancel counts work that is dropped before it has started.
func (r *Runner) Cancel() {
	if w := r.Enter(); w != nil {
		w.account.Cancel()
		r.Leave()
	} else if r != nil && r.external != nil {
		r.external.Count(0, 1, 0)
	}
}

// FinishEarly counts the calling task as finished, so that the counts are exact for whoever it
// wakes next. It must not wait afterwards.
func (r *Runner) FinishEarly() {
	if w := r.Enter(); w != nil {
		w.account.FinishEarly()
		r.Leave()
	} else {
		r.endMeasuring()
		r.Release()
	}
}
