package mesh

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

// burstGap tells a lone parcel, which its sender publishes at once, from one of a
// burst, which waits for the flusher and for company. It is a guess: a few times
// what it takes to publish a frame.
const burstGap = int64(30 * time.Microsecond)

// An outlet is the sending half of a link.
type outlet struct {
	windows     [Channels]window
	first, last *outFrame // the queue; small parcels join the last

	open       bool // frames are known to reach the peer
	publishing bool // someone is, without the mutex; that keeps frames in order
	listed     bool // for the flusher
	probe      bool // a frame must ask for an answer
	burstUntil int64
	serial     uint64

	// Weights of frames: published, handled by the peer, published when an answer
	// was last asked for, and to be handled before leaving.
	sent, acked, asked, goal int64

	flow   Flow
	queued Volume
	waits  waitAccount
}

// A window counts the cost of a channel's parcels.
type window struct {
	used, released int64
	waiters        wait.Queue[int64] // each with its cost, which is booked by whoever wakes it
}

type outFrame struct {
	bytes   []byte // room for the header, and records
	content Volume // the parcels that end in it, and the bytes of all
	pooled  bool
	next    *outFrame
}

// Send waits for room in the channel's window, suspending the caller if it is a
// task, and queues a copy of the message. After an error nothing of it is
// delivered. A locality may send to itself.
func (m *Mesh) Send(ctx context.Context, to int, c Channel, message []byte) error {
	l, err := m.linkFor(to, c, message)
	if err != nil {
		return err
	}
	l.mu.Lock()
	w := &l.out.windows[c]
	if l.err != nil || w.used-w.released < m.sizes.window { // nobody waits while there is room
		w.used += cost(len(message))
	} else if err := l.awaitRoom(ctx, w, cost(len(message))); err != nil {
		return err
	}
	return l.enqueue(c, message)
}

// Post is Send without the wait, for replies, whose number the requests bound.
func (m *Mesh) Post(to int, c Channel, message []byte) error {
	l, err := m.linkFor(to, c, message)
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.out.windows[c].used += cost(len(message))
	return l.enqueue(c, message)
}

func (m *Mesh) linkFor(to int, c Channel, message []byte) (*link, error) {
	switch {
	case to < 0 || to >= len(m.links):
		return nil, noSuchLocality(to, len(m.links))
	case c >= Channels:
		return nil, fmt.Errorf("there is no channel %d", c)
	case len(message) > MaxMessage:
		return nil, fmt.Errorf("%w: %d bytes for locality %d, and the limit is %d", ErrTooLarge, len(message), to, MaxMessage)
	}
	return m.links[to], nil
}

// awaitRoom is called with the mutex, and holds it again unless it fails.
func (l *link) awaitRoom(ctx context.Context, w *window, cost int64) error {
	waiter := wait.NewWaiter[int64](wait.Current())
	waiter.Value = cost
	w.waiters.Add(waiter)
	l.out.waits.begin()
	l.unlock()
	if !waiter.ParkContext(ctx, nil, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		withdrawn := w.waiters.Remove(waiter)
		if withdrawn {
			l.out.waits.end()
		}
		return withdrawn
	}) {
		return context.Cause(ctx)
	}
	l.mu.Lock()
	return nil
}

// admit lets waiters go, in order, while there is room or no hope of any.
func (l *link) admit(c Channel) {
	w := &l.out.windows[c]
	for w.waiters.Len() > 0 && (l.err != nil || w.used-w.released < l.mesh.sizes.window) {
		waiter := w.waiters.First()
		w.waiters.Remove(waiter)
		w.used += waiter.Value
		l.out.waits.end()
		l.woken = append(l.woken, waiter)
	}
}

// enqueue is called with the mutex, and releases it.
func (l *link) enqueue(c Channel, message []byte) error {
	m, out := l.mesh, &l.out
	if l.isLoop() {
		l.mu.Unlock()
		return l.loopBack(c, bytes.Clone(message))
	}
	room := m.sizes.batch - tagSize - maxRecordHead - len(message)
	var first, last *outFrame
	if room < headerSize && l.err == nil {
		l.mu.Unlock() // the copy may take long
		first, last = split(c, message, m.sizes.chunk)
		l.mu.Lock()
	}
	if l.err != nil {
		l.mu.Unlock()
		return l.err
	}

	publish := true
	switch {
	case first != nil:
		out.push(first, last)
	case out.last != nil && out.last.pooled && len(out.last.bytes) <= room:
		out.last.add(record{channel: c, data: message})
		publish = false
	default:
		// A full frame goes now, since the flusher may have no CPU to run on.
		publish = out.last != nil || clock.Now() >= out.burstUntil
		f := m.newFrame()
		f.add(record{channel: c, data: message})
		out.push(f, f)
	}
	out.flow.Channels[c].add(Volume{1, int64(len(message))})
	out.queued.add(Volume{1, int64(len(message))})
	// In a cluster, the peer's subscription may not have reached this locality's
	// node yet. So the first frame is one that may go missing.
	out.probe = out.probe || !out.open && out.serial == 0
	if publish {
		l.publishOne()
	}
	l.unlock()
	return nil
}

func split(c Channel, message []byte, chunk int) (first, last *outFrame) {
	var frames outlet
	for len(message) > 0 {
		n := min(len(message), chunk-headerSize-maxRecordHead-tagSize)
		f := &outFrame{bytes: make([]byte, headerSize, headerSize+maxRecordHead+n+tagSize)}
		f.add(record{c, len(message) - n, message[:n]})
		frames.push(f, f)
		message = message[n:]
	}
	return frames.first, frames.last
}

func (f *outFrame) add(r record) {
	f.bytes = appendRecord(f.bytes, r)
	f.content.Bytes += int64(len(r.data))
	if r.rest == 0 {
		f.content.Parcels++
	}
}

func (o *outlet) push(first, last *outFrame) {
	if o.last == nil {
		o.first = first
	} else {
		o.last.next = first
	}
	o.last = last
}

func (o *outlet) pop() *outFrame {
	f := o.first
	if o.first = f.next; o.first == nil {
		o.last = nil
	}
	o.queued.add(Volume{-f.content.Parcels, -f.content.Bytes})
	return f
}

func (m *Mesh) newFrame() *outFrame {
	if f, ok := m.frames.Get().(*outFrame); ok {
		*f = outFrame{bytes: f.bytes[:headerSize], pooled: true}
		return f
	}
	return &outFrame{bytes: make([]byte, headerSize, m.sizes.batch), pooled: true}
}

func (l *link) mayPublishRecords() bool {
	return l.out.first != nil && l.out.open && l.out.sent-l.out.acked < l.mesh.sizes.share
}

func (l *link) hasWork() bool {
	return l.err == nil && (l.mayPublishRecords() || l.out.probe || l.in.owesStatus)
}

// publishOne publishes a frame if one is due and nobody else is at it. It lets go
// of the mutex meanwhile, but never waits for the network.
func (l *link) publishOne() {
	m, out := l.mesh, &l.out
	if out.publishing || !l.hasWork() {
		return
	}
	s := status{window: m.sizes.window, offset: out.sent}
	var f *outFrame
	hasRecords := l.mayPublishRecords()
	if hasRecords {
		f = out.pop()
		out.sent += weight(len(f.bytes) - headerSize)
		out.flow.Messages++
		out.flow.Bytes += int64(len(f.bytes) + tagSize)
	} else {
		f = m.newFrame()
		out.flow.Control++
	}
	// Asking at every quarter means that a full share always has a question pending.
	if out.probe || out.sent-out.asked >= m.sizes.share/4 || out.asked < out.goal && out.sent >= out.goal {
		s.flags |= wantsAnswer
		out.probe, out.asked = false, out.sent
	}
	l.describeInlet(&s)
	out.serial++
	envelope{m.config.Rank, l.rank, linkFrame, out.serial}.put(f.bytes)
	s.put(f.bytes[envelopeSize:])

	out.publishing = true
	l.mu.Unlock()
	start := clock.Now()
	m.conn.publish(l.subject, m.seal.close(f.bytes))
	end := clock.Now()
	if f.pooled {
		m.frames.Put(f)
	}
	l.mu.Lock()
	out.publishing = false
	if hasRecords {
		out.flow.Time += time.Duration(max(end-start, 0))
		out.burstUntil = end + burstGap
	}
}

// takeStatus applies what the peer says of the frames and parcels sent to it.
func (l *link) takeStatus(s *status) {
	l.out.open = l.out.open || s.flags&hasHeard != 0
	l.out.acked = max(l.out.acked, s.received)
	for c := range Channels {
		l.credit(c, s.released[c])
	}
}

func (l *link) credit(c Channel, released int64) {
	if w := &l.out.windows[c]; released > w.released {
		w.released = released
		l.admit(c)
	}
}

// plausible reports whether a status speaks only of what has been sent.
func (l *link) plausible(s *status) bool {
	for c := range Channels {
		if s.released[c] > l.out.windows[c].used {
			return false
		}
	}
	return s.window > 0 && s.received <= l.out.sent && s.offset >= l.in.received
}

// flush publishes for those who have left it to it, a frame from each link in turn.
func (m *Mesh) flush() {
	for {
		select {
		case l := <-m.unflushed:
			l.mu.Lock()
			l.out.listed = false
			l.publishOne()
			l.unlock()
		case <-m.done:
			return
		}
	}
}
