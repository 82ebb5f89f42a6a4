package collective

import (
	"context"
	"errors"

	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

var errEnded = errors.New("the call that this collective belongs to has ended")

// A GroupID names a group on every locality: a serial, and the locality that made it. 0 is the job's own.
type GroupID uint64

// A Group is a sequence of collectives: the nth call on one locality meets the
// nth on every other. Different groups do not affect each other.
//
// One locality makes it with [Engine.NewGroup]. Each that takes part ends with Finish or
// Abandon, and after all of those its maker calls End. Then no locality keeps anything of it.
type Group struct {
	engine *Engine
	id     GroupID

	failed context.Context
	fail   context.CancelFunc

	stage   stage
	next    uint64 // the number of the next local call
	callers int
	rounds  map[uint64]*round
}

// A stage says how far a group has come on this locality. It only rises.
type stage uint8

const (
	open      stage = iota
	finishing       // only Finish makes calls
	abandoned       // nobody does, but failures still pass along the tree
	closed          // its messages are dropped
)

// NewGroup returns a group with an ID that no other has had.
func (e *Engine) NewGroup() *Group {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.serial++
	return e.group(GroupID(e.serial*uint64(e.size) + uint64(e.rank)))
}

func (e *Engine) split(id GroupID) (maker int, serial uint64) {
	return int(uint64(id) % uint64(e.size)), uint64(id) / uint64(e.size)
}

// Group returns the group of an ID.
func (e *Engine) Group(id GroupID) *Group {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.group(id)
}

func (e *Engine) group(id GroupID) *Group {
	g := e.groups[id]
	if g != nil {
		return g
	}
	g = &Group{engine: e, id: id, rounds: map[uint64]*round{}}
	g.failed, g.fail = context.WithCancel(context.Background())
	if e.isClosed(id) {
		g.stage = closed
	} else {
		e.groups[id] = g
	}
	return g
}

func (e *Engine) isClosed(id GroupID) bool {
	maker, serial := e.split(id)
	return e.closed[maker].has(serial)
}

// IsClosed reports whether a group is over on this locality.
func (e *Engine) IsClosed(id GroupID) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.isClosed(id)
}

// ID returns the group's name.
func (g *Group) ID() GroupID { return g.id }

// A Turn is the place of a call in its group. It is the same on every locality, and never 0.
type Turn uint64

// Next returns the turn of the next call.
func (g *Group) Next() Turn {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	return Turn(g.next + 1)
}

// UntilNextFails returns a context that also ends if the group's next call fails
// before this locality has made it. It is for waits that lead up to that call.
func (g *Group) UntilNextFails(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	switch r := g.round(g.next); {
	case g.stage != open:
		cancel(errEnded)
	case r.decided:
		cancel(r.err)
	case g.engine.lost != nil:
		cancel(g.engine.lost)
	default:
		r.onDecided = cancel
	}
	return ctx, func() { cancel(nil) }
}

// Finish closes a group once every locality has called it. Until then it fails
// the group's other calls, which would otherwise wait for this locality for ever.
// It is not the program's collective, so it adds nothing to the figures.
func (g *Group) Finish(ctx context.Context) {
	g.reach(finishing)
	for {
		_, err := g.Run(ctx, Call{What: "no more collectives", last: true})
		if err == nil {
			g.reach(closed)
			return
		}
		if ctx.Err() != nil || errors.Is(err, mesh.ErrLost) || !errors.As(err, new(*failure)) && !errors.Is(err, ErrMismatch) {
			g.Abandon()
			return
		}
	}
}

// Abandon ends this locality's calls, while others may go on.
func (g *Group) Abandon() { g.reach(abandoned) }

// End closes the group on every locality, unless Finish has. That counts as its failure.
func (g *Group) End() {
	e := g.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if g.stage == closed {
		return
	}
	for rank := range e.size {
		if rank != e.rank {
			_ = e.mesh.Post(rank, mesh.Collectives, message(groupFailed, g.id, 0, nil)) // a lost locality keeps nothing
		}
	}
	g.closeFailed()
}

func (g *Group) closeFailed() {
	g.advance(closed)
	g.fail()
}

// OnFailure calls f on a goroutine of its own if the group is closed by End, unless stop comes first.
func (g *Group) OnFailure(f func()) (stop func() bool) { return context.AfterFunc(g.failed, f) }

func (g *Group) reach(s stage) {
	g.engine.mu.Lock()
	defer g.engine.mu.Unlock()
	g.advance(s)
}

// advance fails the calls in progress, which are those of goroutines that have outlived their action.
func (g *Group) advance(s stage) {
	if s <= g.stage {
		return
	}
	e := g.engine
	g.stage = s
	for _, r := range g.rounds {
		if s >= abandoned {
			clear(r.values)
			clear(r.sideways)
		}
		if s == closed {
			r.decide(nil, errEnded)
		} else if r.number < g.next {
			e.fail(r, errEnded)
		}
	}
	if s == closed {
		maker, serial := e.split(g.id)
		e.closed[maker] = e.closed[maker].add(serial)
		delete(e.groups, g.id)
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
