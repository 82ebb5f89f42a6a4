package collective

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/internal/wait"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A message is a kind, a group, a round's number and a body.
type kind byte

const (
	valueUp     kind = iota // what was called, and the subtree's value
	failureUp               // a failure
	resultDown              // the subtree's share of the result
	failureDown             // a failure
	sideways                // blocks of an all-to-all
	groupFailed             // from its maker, when all calls have ended
)

// An Engine is one locality's end of all collectives.
type Engine struct {
	mesh *mesh.Mesh
	node

	// mu guards the rest, and every group and round. Messages of the tree are posted
	// under it, so that they leave in the order in which things were decided.
	mu      sync.Mutex
	groups  map[GroupID]*Group
	serial  uint64          // of the last group made here
	closed  map[int]serials // by maker, so that a late message cannot bring a group back
	lost    error           // the first loss
	rounds  int64
	waiting int64 // callers that wait now
	waited  int64 // the ends of all waits, less their beginnings
}

// New takes over a mesh's channel for collectives.
func New(m *mesh.Mesh) *Engine {
	e := &Engine{mesh: m, node: node{m.Rank(), m.Size()}, groups: map[GroupID]*Group{}, closed: map[int]serials{}}
	m.OnLost(e.lose)
	m.Handle(mesh.Collectives, e.receive)
	return e
}

// Figures are what a locality has spent on collectives.
type Figures struct {
	Rounds int64         // passes over the tree that it has entered
	Waited time.Duration // for the other localities, with the waits in progress
	Groups int           // that it keeps now
}

// Figures returns the figures so far.
func (e *Engine) Figures() Figures {
	e.mu.Lock()
	defer e.mu.Unlock()
	return Figures{e.rounds, time.Duration(e.waited + e.waiting*clock.Now()), len(e.groups)}
}

// A round is one pass up and down the tree. It exists from the first message or
// the local call, whichever is first, until that call returns.
type round struct {
	group  *Group
	number uint64

	values   map[int]contribution // by child
	sideways map[int][]byte       // by sender
	changed  *wait.Signal         // that the caller waits for, if it does

	unmeasured bool
	sentUp     bool // so a result may come
	share      Share
	failed     bool  // a failure has gone up
	own        error // that failure, if it arose here

	decided bool
	result  []byte
	err     error

	onDecided func(error) // if set
}

type contribution struct {
	what  string
	value []byte
}

func (r *round) wake() {
	if r.changed != nil {
		r.changed.Set()
		r.changed = nil
	}
}

func message(k kind, id GroupID, number uint64, body []byte) []byte {
	m := append(make([]byte, 0, 1+2*binary.MaxVarintLen64+len(body)), byte(k))
	return append(binary.AppendUvarint(binary.AppendUvarint(m, uint64(id)), number), body...)
}

func (r *round) message(k kind, body []byte) []byte { return message(k, r.group.id, r.number, body) }

// receive ignores what is malformed, comes from the wrong side, or comes too late.
func (e *Engine) receive(from int, message []byte) {
	in := wire.Read(message)
	k, id, number := kind(in.Byte()), GroupID(in.Uint()), in.Uint()
	var act func(*round)
	switch {
	case k == valueUp && e.hasChild(from):
		c := contribution{string(in.Block()), in.Rest()}
		act = func(r *round) { r.values[from] = c }
	case k == failureUp && e.hasChild(from):
		f := readFailure(in)
		act = func(r *round) { e.passUp(r, f) }
	case k == resultDown && e.hasParent(from):
		act = func(r *round) {
			if r.sentUp {
				e.succeed(r, in.Rest())
			}
		}
	case k == failureDown && e.hasParent(from):
		f := readFailure(in)
		act = func(r *round) { e.passDown(r, f) }
	case k == sideways:
		act = func(r *round) { r.sideways[from] = in.Rest() }
	case k == groupFailed && in.OK():
		e.receiveEnd(from, id)
	}
	if act == nil || !in.OK() {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	g := e.group(id)
	if g.stage == closed || g.stage == abandoned && (k == valueUp || k == sideways) {
		return
	}
	if r := g.round(number); r != nil && !r.decided {
		act(r)
		r.wake()
	}
}

func (e *Engine) receiveEnd(from int, id GroupID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if maker, serial := e.split(id); maker == from && serial != 0 {
		e.group(id).closeFailed()
	}
}

func (e *Engine) lose(_ int, cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.lost == nil {
		e.lost = cause
	}
	for _, g := range e.groups {
		for _, r := range g.rounds {
			r.decide(nil, e.lost)
		}
	}
}

func (r *round) decide(result []byte, err error) {
	if !r.decided {
		r.decided, r.result, r.err = true, result, err
		r.wake()
		if r.onDecided != nil {
			r.onDecided(err)
		}
	}
}

// postUp ends the round if the parent is out of reach, for no verdict can come.
func (e *Engine) postUp(r *round, k kind, body []byte) {
	if err := e.mesh.Post(e.parent(), mesh.Collectives, r.message(k, body)); err != nil {
		r.decide(nil, err)
	}
}

func (e *Engine) postDown(r *round, child node, k kind, body []byte) {
	_ = e.mesh.Post(child.rank, mesh.Collectives, r.message(k, body)) // those below a lost child learn of the loss
}

// fail asks for a round to fail because of what happened here.
func (e *Engine) fail(r *round, err error) {
	if !r.decided && !r.failed {
		r.own = err
		e.passUp(r, failureOf(e.rank, err))
		r.wake()
	}
}

func (e *Engine) passUp(r *round, f *failure) {
	switch {
	case e.rank == 0:
		e.passDown(r, f)
	case !r.failed:
		r.failed = true
		e.postUp(r, failureUp, f.encode())
	}
}

func (e *Engine) passDown(r *round, f *failure) {
	for child := range e.children() {
		e.postDown(r, child, failureDown, f.encode())
	}
	if f.rank == e.rank && r.own != nil {
		r.decide(nil, r.own)
	}
	r.decide(nil, f)
}

func (e *Engine) succeed(r *round, result []byte) {
	for child := range e.children() {
		e.postDown(r, child, resultDown, r.share(result, child.rank, child.end()))
	}
	r.decide(r.share(result, e.rank, e.rank+1), nil)
}
