package cluster

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/sched/cluster/internal/codec"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A node is the actions of one locality: those that it has asked for, and those that it runs.
type node struct {
	mesh       *mesh.Mesh
	meter      *codec.Meter
	here, size int

	// These are written before the first message is handled, and before the job's first task.
	base    context.Context // the parent of the contexts of what others ask for; it chooses their runtime
	workers []int           // by locality

	// These are the handler's alone.
	latest *routine        // that a message has asked for
	named  context.Context // base with its name, once a call has needed that

	calls    calls
	branches branches
	offers   offers
	thief    thief

	unanswered atomic.Int64  // uses of Call, which no Run need be waiting for
	settled    atomic.Uint64 // the calls and branches that had begun before it was last found idle
}

var nodes = locality.NewLayer(func(l *locality.Locality) *node {
	n := &node{mesh: l.Mesh, meter: &l.Meter, here: l.Mesh.Rank(), size: l.Mesh.Size()}
	n.workers = make([]int, n.size)
	n.calls.init(l)
	n.branches.init()
	n.offers.init(n.here, n.size)
	return n
})

// serve starts to handle messages. The mesh has kept those that came before there was a runtime.
func (n *node) serve(base context.Context) {
	n.base = base
	n.mesh.Handle(mesh.Actions, n.receive)
	n.mesh.OnLost(func(rank int, cause error) {
		n.offers.forget(rank)
		n.loseCalls(rank, cause)
		n.loseBranches(rank, cause)
	})
}

// receive drops a message that it cannot read, or that speaks of nothing known.
func (n *node) receive(from int, message []byte) {
	h, body, ok := parseMessage(message)
	if !ok {
		return
	}
	switch h.kind {
	case kindApply:
		n.receiveApply(h, n.admit(from, h, message))
	case kindCall:
		n.receiveCall(h, n.admit(from, h, message))
	case kindAck:
		n.settle(runID{h.origin, h.serial}, from, h.number, parseError(body))
	case kindCancelRun:
		n.cancelBranch(runID{h.origin, h.serial}, from, parseError(body))
	case kindResult:
		n.receiveReply(callID{from, h.serial}, body, nil)
	case kindError:
		n.receiveReply(callID{from, h.serial}, nil, parseError(body))
	case kindCancelCall:
		n.calls.cancel(callID{from, h.serial}, parseError(body))
	case kindSteal:
		n.receiveSteal(from, h.number)
	}
}

// An arrival is an action that has come from another locality, and has not started.
//
// Until it starts, it takes room in its sender's window, so a slow receiver slows the
// sender. It gives that back before it can wait for anything, so no cycle of
// localities can wait for each other's room.
type arrival struct {
	node    *node
	routine *routine
	arg     []byte
	credit  mesh.Credit
	from    int
	offered bool
}

func (n *node) admit(from int, h header, message []byte) arrival {
	if n.latest == nil || n.latest.id != h.routine {
		n.latest, n.named = routineOf(h.routine), nil
	}
	a := arrival{n, n.latest, message[headerSize:], n.mesh.Hold(from, mesh.Actions, message), from, h.flags&offered != 0}
	if a.offered {
		n.thief.take(from)
	}
	return a
}

// begin is called once, when the action starts or is refused.
func (a arrival) begin() {
	a.credit.Release()
	if a.offered {
		a.node.offerBegun()
	}
}

// send waits for room, unless the receiver has asked for the message.
func (n *node) send(ctx context.Context, to int, h header, message []byte) error {
	if h.flags&offered != 0 {
		return n.mesh.Post(to, mesh.Actions, h.put(message))
	}
	return n.mesh.Send(ctx, to, mesh.Actions, h.put(message))
}

// tell never waits. It can fail only if the receiver is lost, which is dealt with in one place.
func (n *node) tell(to int, h header, err error) {
	message := h.put(appendError(newMessage(), err))
	_ = n.mesh.Post(to, mesh.Actions, message)
	recycle(message)
}
