package cluster

import (
	"context"
	"errors"
	"sync"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A call is an action that runs as a Run of its own, and is answered when that has ended.
type call struct {
	ctx     context.Context
	routine *routine
	message []byte // nil once it cannot be sent again
	flags   flags
	done    func(result []byte, err error) // called once
}

// A callID is a caller's serial, with the locality at the other end.
type callID struct {
	peer   int
	serial uint64
}

// A sentCall waits for its reply. Whoever takes it out of calls.sent finishes it.
type sentCall struct {
	*call
	stopWatching func() bool // its context; nil until it has been sent
}

type calls struct {
	mu     sync.Mutex
	serial uint64
	sent   map[callID]sentCall
	served map[callID]context.CancelCauseFunc

	timeSent, timeServed *locality.Stopwatch
}

func (cs *calls) init(l *locality.Locality) {
	cs.timeSent, cs.timeServed = &l.Calls, &l.Served
	cs.sent, cs.served = map[callID]sentCall{}, map[callID]context.CancelCauseFunc{}
}

func (n *node) start(c *call, where int) {
	switch {
	case where == Anywhere && n.size > 1:
		n.offerCall(c)
	case where == Anywhere, where == n.here:
		if err := c.routine.queue(c.ctx, func() { n.callHere(c) }); err != nil {
			c.done(nil, err)
		}
	default:
		n.sendCall(c, where, 0)
	}
}

func (n *node) callHere(c *call) {
	n.runCall(c.ctx, c.routine, c.message[headerSize:], c.flags, func(reply []byte, err error) {
		if reply != nil {
			reply = reply[headerSize:]
		}
		c.done(reply, err)
	})
}

// runCall makes the calling task, which is from [engine.Go], the root of the call's
// Run. That task is counted before the answer, so a caller finds it in the counters.
func (n *node) runCall(ctx context.Context, r *routine, arg []byte, f flags, answer func(reply []byte, err error)) {
	leave := func(error) {}
	if f&together != 0 {
		var err error
		if ctx, arg, leave, err = enterGroup(ctx, arg); err != nil {
			engine.Caller().Omit()
			answer(nil, err)
			return
		}
	}
	if f&noResult == 0 && ctx.Err() != nil { // an applied task runs even then
		leave(ctx.Err())
		engine.Caller().Cancel()
		engine.Caller().Omit()
		answer(nil, context.Cause(ctx))
		return
	}
	var reply []byte
	runInPlace(ctx, func(t *sched.Task) (err error) {
		reply, err = r.run(t, n, arg, f&noResult == 0)
		return err
	}, func(err error) {
		if leave(err); err != nil {
			reply, err = nil, located(err, r.name, n.here)
		}
		engine.Caller().FinishEarly()
		answer(reply, err)
	})
}

func (c *call) mayRepeat() bool { return c.routine.repeatable && c.flags&onlyThere == 0 }

func (n *node) sendCall(c *call, to int, extra flags) {
	ctx, message := c.ctx, c.message
	if c.mayRepeat() {
		// A loss may hand the call to another goroutine while the mesh still reads this message.
		c = &call{ctx, c.routine, append([]byte(nil), message...), c.flags, c.done}
	} else {
		c.message = nil
	}
	id := n.calls.add(c, to)
	h := header{kind: kindCall, flags: c.flags | extra, serial: id.serial, routine: c.routine.id}
	h.describe(ctx)
	patience := ctx
	if c.flags&noResult != 0 {
		patience = context.Background()
	}
	err := n.send(patience, to, h, message)
	if recycle(message); err != nil {
		if c := n.calls.take(id); c != nil {
			n.failCall(c, err)
		}
		return
	}
	if ctx.Done() != nil {
		n.calls.watch(id, context.AfterFunc(ctx, func() {
			if wasCancelled(ctx) {
				n.tell(to, header{kind: kindCancelCall, serial: id.serial}, context.Cause(ctx))
			}
		}))
	}
}

// failCall deals with a call that will get no reply.
func (n *node) failCall(c *call, err error) {
	if c.mayRepeat() && errors.Is(err, mesh.ErrLost) && n.mesh.Err() == nil {
		n.offerCall(c)
		return
	}
	c.done(nil, c.routine.failed(err))
}

func (cs *calls) add(c *call, to int) callID {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.serial++
	id := callID{to, cs.serial}
	cs.sent[id] = sentCall{call: c}
	cs.timeSent.Begin()
	return id
}

func (cs *calls) begun() uint64 {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.serial
}

func (cs *calls) watch(id callID, stop func() bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if s, waiting := cs.sent[id]; waiting {
		cs.sent[id] = sentCall{s.call, stop}
	} else {
		stop()
	}
}

// take returns nil if the call has been taken already.
func (cs *calls) take(id callID) *call {
	cs.mu.Lock()
	s := cs.sent[id]
	delete(cs.sent, id)
	cs.mu.Unlock()
	if s.call != nil {
		cs.timeSent.End()
	}
	if s.stopWatching != nil {
		s.stopWatching()
	}
	return s.call
}

// longResult is the size from which decoding would hold up other messages.
const longResult = 64 << 10

func (n *node) receiveReply(id callID, result []byte, err error) {
	switch c := n.calls.take(id); {
	case c == nil:
	case result == nil && err == nil && c.flags&noResult == 0:
		c.done(nil, c.routine.failed(errors.New("the reply has neither a result nor an error")))
	case len(result) >= longResult:
		go c.done(result, err)
	default:
		c.done(result, err)
	}
}

func (n *node) receiveCall(h header, a arrival) {
	cs, id := &n.calls, callID{a.from, h.serial}
	ctx, cancel := h.context(n.base)
	cs.mu.Lock()
	cs.served[id] = cancel
	cs.mu.Unlock()
	cs.timeServed.Begin()
	answer := func(reply []byte, err error) {
		cs.timeServed.End()
		if reply == nil {
			n.tell(a.from, header{kind: kindError, serial: h.serial}, err)
		} else {
			_ = n.mesh.Post(a.from, mesh.Actions, header{kind: kindResult, serial: h.serial}.put(reply)) // as in tell
			recycle(reply)
		}
		cs.mu.Lock()
		delete(cs.served, id)
		cs.mu.Unlock()
		cancel(nil)
	}
	if n.named == nil {
		n.named = sched.WithName(n.base, a.routine.name)
	}
	err := engine.Go(n.named, func() {
		a.begin()
		n.runCall(ctx, a.routine, a.arg, h.flags, answer)
	})
	if err != nil {
		a.begin()
		answer(nil, located(err, a.routine.name, n.here))
	}
}

func (cs *calls) cancel(id callID, cause error) {
	cs.mu.Lock()
	cancel := cs.served[id]
	cs.mu.Unlock()
	if cancel != nil {
		cancel(cause)
	}
}

// loseCalls fails or repeats the calls to a lost locality, and cancels those from it.
func (n *node) loseCalls(rank int, cause error) {
	cs := &n.calls
	cs.mu.Lock()
	sent, served := callsOf(cs.sent, rank), callsOf(cs.served, rank)
	cs.mu.Unlock()
	for _, id := range served {
		cs.cancel(id, cause)
	}
	for _, id := range sent {
		if c := cs.take(id); c != nil {
			n.failCall(c, cause)
		}
	}
}

func callsOf[V any](all map[callID]V, peer int) (ids []callID) {
	for id := range all {
		if id.peer == peer {
			ids = append(ids, id)
		}
	}
	return ids
}
