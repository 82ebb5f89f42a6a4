package collective

import (
	"context"
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/clock"
	"github.com/spindle/spindle/internal/lockstat"
	"github.com/spindle/spindle/internal/mesh"
	"github.com/spindle/spindle/internal/wait"
	"github.com/spindle/spindle/internal/wire"
)

// WaitName is the name under /waits of the time spent waiting in collectives.
const WaitName = "cluster collective"

// maxValue leaves room in a message for its header and the name of the call.
const maxValue = mesh.MaxMessage - 1<<16

var (
	errOverlap  = errors.New("another task of this locality is in a collective of the same sequence; call them one after another")
	errEnded    = errors.New("the call that this collective belongs to has ended")
	errPanicked = errors.New("the task panicked or exited inside the collective")
)

// A GroupID names a group on every locality. 0 is the job's own.
type GroupID uint64

// NewID returns an ID that no locality has used or will be given.
func (e *Engine) NewID() GroupID {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lastID++
	return GroupID(e.lastID*uint64(e.size) + uint64(e.rank))
}

// A Group is a sequence of collectives: the nth call on one locality meets the
// nth on every other. Different groups do not affect each other.
type Group struct {
	engine *Engine
	id     GroupID

	next    uint64 // the number of the next local call
	callers int
	ended   bool // here
	rounds  map[uint64]*round
}

// Group returns the group of an ID.
func (e *Engine) Group(id GroupID) *Group {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.group(id)
}

func (e *Engine) group(id GroupID) *Group {
	g := e.groups[id]
	if g == nil {
		g = &Group{engine: e, id: id, rounds: map[uint64]*round{}}
		e.groups[id] = g
	}
	return g
}

// ID returns the group's name.
func (g *Group) ID() GroupID { return g.id }

// Next returns a number for the next call, which is the same on every locality
// and greater than any before.
func (g *Group) Next() uint64 {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	return g.next
}

// UntilNextFails returns a context that also ends if the group's next call fails
// before this locality has made it. It is for waits that lead up to that call.
func (g *Group) UntilNextFails(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	r := g.round(g.next)
	if r.onDecided = cancel; r.decided {
		cancel(r.err)
	} else if g.engine.lost != nil {
		cancel(g.engine.lost)
	}
	return ctx, func() { cancel(nil) }
}

// Close frees a group after a call that was the last on every locality.
func (g *Group) Close() {
	g.Abandon()
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	delete(g.engine.groups, g.id)
}

// Abandon ends this locality's calls, while others may go on. A few words stay
// for good, to pass their failures along the tree and to drop their values.
func (g *Group) Abandon() {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	g.ended = true
	for _, r := range g.rounds {
		clear(r.values)
		clear(r.sideways)
		if r.number < g.next {
			g.engine.fail(r, errEnded)
		}
	}
}

// round returns nil if the local call has come and gone.
func (g *Group) round(number uint64) *round {
	r := g.rounds[number]
	if r == nil && number >= g.next {
		r = &round{group: g, number: number, values: map[int]contribution{}, sideways: map[int][]byte{}}
		g.rounds[number] = r
	}
	return r
}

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

	exchange   func(*round) error // comes before the pass up
	unmeasured bool
}

// Run makes a call and returns this locality's share of the result. If ctx ends,
// it still waits for the verdict, which needs nothing of any other caller.
func (g *Group) Run(ctx context.Context, c Call) ([]byte, error) {
	for {
		result, err := g.pass(ctx, c)
		var remote *failure
		if !c.Tentative && errors.As(err, &remote) && errors.Is(remote, ErrRetry) {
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

func (g *Group) enter(c Call) *round {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	r := g.round(g.next)
	g.next++
	g.callers++
	if r.unmeasured = c.unmeasured; !c.unmeasured {
		e.rounds++
	}
	if r.share = c.Share; r.share == nil {
		r.share = func(result []byte, _, _ int) []byte { return result }
	}
	switch {
	case e.lost != nil:
		r.decide(nil, e.lost)
	case g.ended:
		r.decide(nil, errEnded)
	case c.Err != nil:
		e.fail(r, c.Err)
	case g.callers > 1:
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
	caller, row := wait.Current(), lockstat.Signals.Row(name)
	if caller != nil {
		caller.Note().Name = row
	}
	waiting := row.BeginWait(wait.WorkerOf(caller), clock.Now())
	defer func() { waiting.End(clock.Now()) }()
	return s.Wait(ctx, caller)
}
