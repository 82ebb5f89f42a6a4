package mesh

import (
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/measure/clock"
)

// An inlet is the receiving half of a link.
type inlet struct {
	windows  [Channels]receiveWindow
	assembly assembly // belongs to whoever holds dispatch, not to the mutex

	serial         uint64
	received, told int64 // the weight of the frames handled, and what the peer knows of it
	window         int64 // the peer's
	owesStatus     bool
	gap            atomic.Bool

	flow        Flow
	heldParcels atomic.Int64
}

// A receiveWindow counts the cost of a channel's parcels. Those that have arrived and are
// not held are released.
//
// Ordering: Release lowers held, then reads tellAt; review writes tellAt, then reads
// held. So one of them sees that the peer must be told.
type receiveWindow struct {
	arrived, told int64
	held          atomic.Int64 // may be ahead of arrived, while a frame is handled
	tellAt        atomic.Int64
}

// receive takes a message from the links' subscription.
func (m *Mesh) receive(frame []byte) {
	if !m.lease.await() {
		return
	}
	start := clock.Now()
	e, body, ok := m.seal.open(frame)
	if !ok || e.kind != linkFrame || e.to != m.config.Rank || e.from == e.to || e.from >= len(m.links) || len(body) < statusSize {
		m.refused.Add(1)
		return
	}
	m.dispatch.Lock()
	defer m.dispatch.Unlock()

	l, s, records := m.links[e.from], readStatus(body), body[statusSize:]
	complete, ok := l.accept(e.serial, &s, records)
	if !ok {
		return
	}
	for rest := records; len(rest) > 0 && !l.ended.Load(); {
		var r record
		r, rest, _ = cutRecord(rest)
		if parcel, whole := l.in.assembly.add(r); whole {
			m.deliver(l, r.channel, parcel)
		}
	}

	l.mu.Lock()
	if len(records) > 0 {
		l.in.received += weight(len(records))
		l.in.flow.Time += time.Duration(max(clock.Now()-start, 0))
	}
	l.in.owesStatus = l.in.owesStatus || s.flags&wantsAnswer != 0
	for c, v := range complete {
		if v.Parcels > 0 {
			l.in.windows[c].arrived += v.Bytes + v.Parcels*overhead
			l.review(Channel(c))
		}
	}
	l.publishOne()
	leaving := l.out.goal > 0
	l.unlock()
	if leaving {
		m.alert()
	}
}

// accept decides on a whole frame before any of it has an effect.
func (l *link) accept(serial uint64, s *status, records []byte) (complete [Channels]Volume, ok bool) {
	complete, ok = l.in.assembly.check(records)
	l.mu.Lock()
	defer l.unlock()
	switch fresh := serial > l.in.serial && l.plausible(s); {
	case l.err != nil || l.in.gap.Load():
		return complete, false
	case fresh && s.offset > l.in.received:
		l.in.gap.Store(true)
		l.mesh.gaps.Store(true)
		l.mesh.alert()
		return complete, false
	case !fresh || !ok:
		l.mesh.refused.Add(1)
		return complete, false
	}
	l.in.serial, l.in.window = serial, s.window
	l.takeStatus(s)
	if len(records) == 0 {
		l.in.flow.Control++
		return complete, true
	}
	l.out.burstUntil = 0 // what follows may well be a reply
	l.in.flow.Messages++
	l.in.flow.Bytes += int64(headerSize + len(records) + tagSize)
	for c, v := range complete {
		l.in.flow.Channels[c].add(v)
	}
	return complete, true
}

// loopBack delivers a parcel to this locality.
func (l *link) loopBack(c Channel, parcel []byte) error {
	if err := l.cause(); err != nil {
		return err
	}
	l.mesh.later(func() {
		if !l.ended.Load() {
			l.mesh.deliver(l, c, parcel)
		}
		l.mu.Lock()
		l.in.windows[c].arrived += cost(len(parcel))
		l.review(c)
		l.unlock()
	})
	return nil
}

// review decides whether the peer must be told of released parcels: when they make
// up a quarter of its window, or when it may be waiting and they would make room.
func (l *link) review(c Channel) {
	b := &l.in.windows[c]
	if l.isLoop() {
		b.tellAt.Store(b.arrived) // at every release
		l.credit(c, b.arrived-b.held.Load())
		return
	}
	outstanding, window := b.arrived-b.told, l.in.window
	tellAt := outstanding - max(window/4, 1)
	if outstanding >= window {
		tellAt = window - 1
	}
	b.tellAt.Store(tellAt)
	if b.held.Load() <= tellAt {
		l.in.owesStatus = true
	}
}

// describeInlet fills in what the peer is about to be told.
func (l *link) describeInlet(s *status) {
	in := &l.in
	if in.serial > 0 {
		s.flags |= hasHeard
	}
	s.received, in.told, in.owesStatus = in.received, in.received, false
	for c := range Channels {
		if b := &in.windows[c]; b.told < b.arrived {
			b.told = max(b.told, b.arrived-b.held.Load())
			l.review(c)
		}
		s.released[c] = in.windows[c].told
	}
}

// A Credit is the room that a received message takes in its sender's window.
type Credit struct {
	link    *link
	cost    int64
	channel Channel
}

// Hold keeps a message's room taken after its handler, which calls it, has
// returned. That is how a slow receiver slows the sender.
func (m *Mesh) Hold(from int, c Channel, message []byte) Credit {
	l := m.links[from]
	l.in.windows[c].held.Add(cost(len(message)))
	l.in.heldParcels.Add(1)
	return Credit{l, cost(len(message)), c}
}

// Release gives the room back. It is called once, from anywhere, and does nothing
// for the zero Credit.
func (c Credit) Release() {
	l := c.link
	if l == nil {
		return
	}
	l.in.heldParcels.Add(-1)
	if b := &l.in.windows[c.channel]; b.held.Add(-c.cost) <= b.tellAt.Load() {
		l.mu.Lock()
		l.review(c.channel)
		if l.in.owesStatus {
			l.publishOne()
		}
		l.unlock()
	}
}
