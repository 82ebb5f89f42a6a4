package engine

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/internal/goruntime"
)

// A width bounds how many bodies run at once for one loop, sequence or fork and all that nest
// in it. A body that blocks or is suspended keeps its place. One that waits for the others lends it.
type width struct{ free atomic.Int64 }

// init leaves room for twice the pool's workers, of which the caller is one.
func (b *width) init(p *Pool) *width {
	b.free.Store(2*int64(len(p.workers)) - 1)
	return b
}

func (b *width) take() bool {
	for free := b.free.Load(); free > 0; free = b.free.Load() {
		if b.free.CompareAndSwap(free, free-1) {
			return true
		}
	}
	return false
}

func (b *width) give() { b.free.Add(1) }

// widthOr returns the width that the runner works within, or else own. r may be nil.
func (r *Runner) widthOr(own *width, p *Pool) *width {
	if r != nil && r.width != nil && r.pool == p {
		return r.width
	}
	return own.init(p)
}

// within calls f, with what that starts bounded by b.
func (r *Runner) within(b *width, f func()) {
	outer := r.width
	defer func() { r.width = outer }()
	r.width = b
	f()
}

// A Team is the work that one call of package par starts. It keeps its runtime open until Release.
type Team struct {
	label *Label
	width *width
}

// NewTeam finds the pool, the name and the class for ctx. The context that it returns is for the work.
func NewTeam(ctx context.Context) (Team, context.Context, error) {
	caller := Caller()
	p, err := AdmitFor(ctx, caller)
	if err != nil {
		return Team{}, nil, err
	}
	tags, ctx, err := p.tagsFor(ctx, caller)
	if err != nil {
		p.background.release(1)
		return Team{}, nil, err
	}
	return Team{label: p.background.base.forCaller(ctx, tags)}, ctx, nil
}

// Release undoes NewTeam.
func (t Team) Release() { t.label.Release() }

// Label returns that of the team's tasks.
func (t Team) Label() *Label { return t.label }

// Bounded returns the team with a width: the caller's, or else a new one.
func (t Team) Bounded() Team {
	t.width = Caller().widthOr(new(width), t.label.Pool())
	return t
}

// Context returns one for the team's functions, which ends with a Close that has run out of time.
func (t Team) Context(parent context.Context) (context.Context, context.CancelCauseFunc) {
	return t.label.scope.pool.contextFor(parent)
}

func (p *Pool) contextFor(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(p.mark(parent))
	if p.runtime.shared {
		return ctx, cancel
	}
	stop := p.onAbort(cancel)
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}

// Go queues f as a task of a Bounded team. room tells it whether the width has a place for it, and
// without one it should do nothing; but one that takes its starter's place always has room. f must
// recover its own panics, and report its own Goexit.
func (t Team) Go(inPlace bool, f func(r *Runner, room bool)) {
	t.label.Retain()
	t.label.Submit(func(r *Runner) {
		room := inPlace || t.width.take()
		if room && !inPlace {
			defer t.width.give()
		}
		r.within(t.width, func() { r.ownFailures(func() { f(r, room) }) })
	})
}

// Measures reports whether the team's functions need more than to be counted and timed.
func (t Team) Measures() bool { return goruntime.Race || t.label.Pool().span != nil }

// Spawning is called by whoever starts one of the team's functions on a goroutine. It returns nil
// unless span is measured.
func (t Team) Spawning() *Spawned {
	if meter := t.label.Pool().span; meter != nil {
		return &Spawned{meter.Spawn()}
	}
	return nil
}
