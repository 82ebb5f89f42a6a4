package collective

import (
	"context"
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/internal/wait"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// WaitName is the name under /waits of the time spent waiting in collectives.
const WaitName = "cluster collective"

// maxValue leaves room in a message for its header and the name of the call.
const maxValue = mesh.MaxMessage - 1<<16

var (
	errOverlap  = errors.New("another task of this locality is in a collective of the same sequence; call them one after another")
	errPanicked = errors.New("the task panicked or exited inside the collective")
)

// A Share returns the part of a result that the ranks from first up to end need.
// It is applied again to what it returns, by a message handler, so it must not wait.
type Share func(result []byte, first, end int) []byte

// OnlyTo gives the result to one locality.
func OnlyTo(root int) Share {
	return func(result []byte, first, end int) []byte {
		if root < first || root >= end {
			return nil
		}
		return result
	}
}

// A Call is one locality's part in a collective.
type Call struct {
	// What names the operation with all that must be the same on every locality.
	What string
	// Value is the contribution. With Err there is none, and the call fails everywhere.
	Value []byte
	Err   error
	// Combine joins the values of two adjoining ranges of ranks, on the caller's
	// stack, and may change left. The default is to put one after the other.
	Combine func(left, right []byte) ([]byte, error)
	// Share, if set, cuts the result down to what each locality needs.
	Share Share
	// Tentative lets the call fail with ErrRetry, as its Err or its context's cause.
	// All localities must then make another call.
	Tentative bool
	// Turn, if set, is what [Group.Next] returned. The call fails if another has taken it.
	Turn Turn

	exchange func(*round) error // comes before the pass up
	last     bool               // of Finish
}

// Run makes a call and returns this locality's share of the result. If ctx ends,
// it still waits for the verdict, which needs nothing of any other caller.
func (g *Group) Run(ctx context.Context, c Call) ([]byte, error) {
	for {
		result, err := g.pass(ctx, c)
		var remote *failure
		if !c.Tentative && errors.As(err, &remote) && errors.Is(remote, ErrRetry) {
			c.Turn = 0
			continue // a mismatch that the others have not seen; their next call shows it
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.What, err)
		}
		return result, nil
	}
}

// Agree is a barrier that fails everywhere if any locality brings an error.
func (g *Group) Agree(ctx context.Context, what string, err error) error {
	_, err = g.Run(ctx, Call{What: what, Err: err})
	return err
}

func (g *Group) pass(ctx context.Context, c Call) ([]byte, error) {
	e := g.engine
	if c.Err == nil {
		c.Err = context.Cause(ctx)
	}
	r := g.enter(c)
	if r == nil {
		return nil, errEnded
	}
	defer g.leave(r)
	defer context.AfterFunc(ctx, func() { r.fail(context.Cause(ctx)) })()

	value, err := r.collect(c)
	e.mu.Lock()
	switch {
	case r.decided || r.failed:
	case err != nil:
		e.fail(r, err)
	case e.rank == 0:
		e.succeed(r, value)
	default:
		r.sentUp = true
		e.postUp(r, valueUp, append(wire.AppendBlock(nil, c.What), value...))
	}
	e.mu.Unlock()
	r.await(func() bool { return false })
	return r.result, r.err
}

// enter returns nil if the group takes no more such calls. One that took a number would
// stop the failures of that round on their way along the tree.
func (g *Group) enter(c Call) *round {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if g.stage > finishing || g.stage == finishing && !c.last {
		return nil
	}
	r := g.round(g.next)
	g.next++
	g.callers++
	if r.unmeasured = c.last; !c.last {
		e.rounds++
	}
	if r.share = c.Share; r.share == nil {
		r.share = func(result []byte, _, _ int) []byte { return result }
	}
	switch {
	case e.lost != nil:
		r.decide(nil, e.lost)
	case c.Err != nil:
		e.fail(r, c.Err)
	case g.callers > 1 && !c.last, c.Turn != 0 && c.Turn != Turn(g.next):
		e.fail(r, errOverlap)
	}
	return r
}

func (g *Group) leave(r *round) {
	if !r.isDecided() {
		r.fail(errPanicked)
		r.await(func() bool { return false }) // the children get the verdict through this round
	}
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	delete(g.rounds, r.number)
	g.callers--
}

func (r *round) isDecided() bool {
	r.group.engine.mu.Lock()
	defer r.group.engine.mu.Unlock()
	return r.decided
}

func (r *round) fail(err error) {
	e := r.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	e.fail(r, err)
}

// collect returns the value of the subtree. Once the round has failed, it returns anything.
func (r *round) collect(c Call) (value []byte, err error) {
	if c.exchange != nil {
		if err := c.exchange(r); err != nil {
			return nil, err
		}
	}
	e := r.group.engine
	value = c.Value[:len(c.Value):len(c.Value)]
	for child := range e.children() {
		var theirs contribution
		if !r.await(func() (come bool) { theirs, come = r.values[child.rank]; return come && !r.failed }) {
			return nil, nil
		}
		if theirs.what != c.What {
			return nil, fmt.Errorf("%w: locality %d called %s, and locality %d called %s", ErrMismatch, e.rank, c.What, child.rank, theirs.what)
		}
		if c.Combine == nil {
			value = append(value, theirs.value...)
		} else if value, err = c.Combine(value, theirs.value); err != nil {
			return nil, err
		}
	}
	if len(value) > maxValue {
		return nil, fmt.Errorf("%w: %d bytes, where a collective carries at most %d", mesh.ErrTooLarge, len(value), maxValue)
	}
	return value, nil
}

// await waits until the round is decided, or else ready, which it calls under the engine's lock.
func (r *round) await(ready func() bool) (isReady bool) {
	e := r.group.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	for !r.decided {
		if ready() {
			return true
		}
		changed := new(wait.Signal)
		r.changed = changed
		if r.unmeasured {
			e.mu.Unlock()
			changed.Await()
			e.mu.Lock()
			continue
		}
		e.waiting++
		e.waited -= clock.Now()
		e.mu.Unlock()
		_ = Wait(context.Background(), changed, WaitName) // that context is never done
		e.mu.Lock()
		e.waiting--
		e.waited += clock.Now()
	}
	return false
}

// Wait waits for a signal that another locality causes, and reports that under /waits.
func Wait(ctx context.Context, s *wait.Signal, name string) error {
	if s.IsSet() {
		return nil
	}
	caller, row := wait.Current(), measure.Signals.Row(name)
	if caller != nil {
		caller.Note().Name = row
	}
	waiting := row.BeginWait(wait.WorkerOf(caller), clock.Now())
	defer func() { waiting.End(clock.Now()) }()
	return s.Wait(ctx, caller)
}
