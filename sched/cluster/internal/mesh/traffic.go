package mesh

import (
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/measure/clock"
)

// Traffic is what a locality has exchanged with the others since it joined. What
// it sends to itself is not counted.
type Traffic struct {
	Sent, Received Flow

	Queued      int64 // parcels that wait to be handed to NATS
	QueuedBytes int64
	Held        int64 // received parcels that wait for Handle, or whose credit is held

	Waits    int64         // calls of Send that had to wait for room
	Waiting  int64         // those that wait now
	WaitTime time.Duration // their total, with the waits in progress

	Refused int64 // NATS messages that were malformed, oversized or not sealed by this job
}

// A Flow is one direction of Traffic. A parcel is what one Send or Post was
// given, and a message is what NATS carries: a batch of parcels, or a part of one.
type Flow struct {
	Channels [Channels]Volume
	Messages int64         // that carried parcels
	Bytes    int64         // of those messages, with their headers
	Time     time.Duration // spent in handing them to NATS, or in unpacking and handling them

	Control    int64 // messages for joining, acknowledging and leaving
	Heartbeats int64
}

// A Volume counts parcels and their bytes.
type Volume struct{ Parcels, Bytes int64 }

// Total sums the channels.
func (f Flow) Total() (total Volume) {
	for _, v := range f.Channels {
		total.add(v)
	}
	return total
}

func (v *Volume) add(other Volume) {
	v.Parcels += other.Parcels
	v.Bytes += other.Bytes
}

func (f *Flow) add(other *Flow) {
	for c := range f.Channels {
		f.Channels[c].add(other.Channels[c])
	}
	f.Messages += other.Messages
	f.Bytes += other.Bytes
	f.Time += other.Time
	f.Control += other.Control
}

// A tally counts one direction's messages that belong to no link.
type tally struct{ control, heartbeats atomic.Int64 }

func (t *tally) flow() Flow { return Flow{Control: t.control.Load(), Heartbeats: t.heartbeats.Load()} }

// Traffic returns the figures so far. A parcel is counted as sent when it is
// queued, and as received before its handler runs.
func (m *Mesh) Traffic() Traffic {
	t := Traffic{Sent: m.sent.flow(), Received: m.received.flow(), Refused: m.refused.Load()}
	for _, l := range m.links {
		if !l.isLoop() {
			l.addTo(&t)
		}
	}
	return t
}

func (l *link) addTo(t *Traffic) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t.Sent.add(&l.out.flow)
	t.Received.add(&l.in.flow)
	t.Queued += l.out.queued.Parcels
	t.QueuedBytes += l.out.queued.Bytes
	t.Held += l.in.heldParcels.Load()
	l.out.waits.advance()
	t.Waits += l.out.waits.begun
	t.Waiting += l.out.waits.open
	t.WaitTime += time.Duration(l.out.waits.total)
}

// A waitAccount sums waits that overlap, those in progress included.
type waitAccount struct{ begun, open, total, asOf int64 }

func (a *waitAccount) advance() {
	now := max(clock.Now(), a.asOf)
	a.total += a.open * (now - a.asOf)
	a.asOf = now
}

func (a *waitAccount) begin() {
	a.advance()
	a.begun++
	a.open++
}

func (a *waitAccount) end() {
	a.advance()
	a.open--
}
