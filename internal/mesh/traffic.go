package mesh

import "time"

// Traffic is what a locality has exchanged with the others since it joined. What
// it sends to itself is not counted.
type Traffic struct {
	Sent, Received Flow

	Queued      int64 // parcels that wait to be handed to NATS
	QueuedBytes int64
	Held        int64 // received parcels that wait for a handler, or whose credit is held

	Waits    int64         // calls of Send that had to wait for room
	Waiting  int64         // those that wait now
	WaitTime time.Duration // their total, with the waits in progress

	Refused int64 // NATS messages that were malformed, oversized or not signed by this job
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
		total.Parcels += v.Parcels
		total.Bytes += v.Bytes
	}
	return total
}
