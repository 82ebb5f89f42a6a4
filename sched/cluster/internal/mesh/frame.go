package mesh

import (
	"encoding/binary"

	"github.com/spindle/spindle/internal/measure/wire"
)

// A frame is one NATS message of a running job: an envelope, a body and a tag (see
// seal.go). On a link the body is a status, and then any number of records.
const (
	envelopeSize = 12
	statusSize   = 1 + 4 + 8 + 8 + 8*int(Channels)
	headerSize   = envelopeSize + statusSize
	tagSize      = 16

	maxRecordHead = 1 + 2*binary.MaxVarintLen32
	// overhead is what a parcel counts for in a window, and a frame in flight,
	// beyond its bytes. Without it, empty ones would have no bound.
	overhead = 64
)

var order = binary.LittleEndian

type frameKind uint8

const (
	linkFrame frameKind = iota + 1
	noticeFrame
)

// An envelope never recurs in a job, so it serves as the cipher's nonce.
type envelope struct {
	from, to int
	kind     frameKind
	serial   uint64 // rises with each frame, in 56 bits
}

func (e envelope) put(b []byte) {
	order.PutUint16(b, uint16(e.from))
	order.PutUint16(b[2:], uint16(e.to))
	order.PutUint64(b[4:], e.serial<<8|uint64(e.kind))
}

func readEnvelope(b []byte) envelope {
	return envelope{from: int(order.Uint16(b)), to: int(order.Uint16(b[2:])), kind: frameKind(b[4]), serial: order.Uint64(b[4:]) >> 8}
}

// A status is the state of one end of a link. Its figures are totals, so a frame
// without records may go missing, and the next makes up for it.
type status struct {
	flags    uint8
	window   int64           // of the sender
	offset   int64           // the weight of its earlier frames with records: their sequence number
	received int64           // the weight of the frames that it has handled
	released [Channels]int64 // the cost of the parcels that it is done with
}

const (
	wantsAnswer = 1 << iota // send a status in return
	hasHeard                // something has come through the other way
)

func (s *status) put(b []byte) {
	b[0] = s.flags
	order.PutUint32(b[1:], uint32(s.window))
	order.PutUint64(b[5:], uint64(s.offset))
	order.PutUint64(b[13:], uint64(s.received))
	for c, n := range s.released {
		order.PutUint64(b[21+8*c:], uint64(n))
	}
}

func readStatus(b []byte) (s status) {
	s.flags = b[0]
	s.window = int64(order.Uint32(b[1:]))
	s.offset = int64(order.Uint64(b[5:]))
	s.received = int64(order.Uint64(b[13:]))
	for c := range s.released {
		s.released[c] = int64(order.Uint64(b[21+8*c:]))
	}
	return s
}

// weight is what a frame with so many bytes of records counts for in flight.
func weight(records int) int64 { return int64(headerSize + records + tagSize + overhead) }

// cost is what a parcel counts for in a window.
func cost(length int) int64 { return int64(length) + overhead }

// A record is a parcel, or a part of one.
type record struct {
	channel Channel
	rest    int // bytes of the parcel that later records bring
	data    []byte
}

func appendRecord(b []byte, r record) []byte {
	return wire.AppendBlock(wire.AppendInt(append(b, byte(r.channel)), r.rest), r.data)
}

// cutRecord takes the first record off b.
func cutRecord(b []byte) (r record, after []byte, ok bool) {
	in := wire.Read(b)
	r = record{Channel(in.Byte()), in.Int(), in.Block()}
	return r, in.Rest(), in.OK() && r.channel < Channels && r.rest <= MaxMessage-len(r.data)
}

// An assembly is a parcel of which only the first parts have come.
type assembly struct {
	channel Channel
	rest    int // 0 between parcels
	data    []byte
}

// check reports whether records are well formed and follow on from a, and counts
// the parcels that they complete.
func (a *assembly) check(records []byte) (complete [Channels]Volume, ok bool) {
	channel, rest, have := a.channel, a.rest, len(a.data)
	for len(records) > 0 {
		var r record
		if r, records, ok = cutRecord(records); !ok || rest > 0 && (r.channel != channel || len(r.data)+r.rest != rest) {
			return complete, false
		}
		if channel, rest, have = r.channel, r.rest, have+len(r.data); rest == 0 {
			complete[channel].add(Volume{1, int64(have)})
			have = 0
		}
	}
	return complete, true
}

// add takes a checked record, and returns the parcel that it completes, if any.
func (a *assembly) add(r record) (parcel []byte, complete bool) {
	if a.rest == 0 && r.rest == 0 {
		return r.data, true
	}
	if have := len(a.data) + len(r.data); have > cap(a.data) {
		// A length that is merely announced buys at most 16 times the bytes that have come.
		room := have + r.rest
		if room/16 > have {
			room = 2 * have
		}
		a.data = append(make([]byte, 0, room), a.data...)
	}
	a.channel, a.rest, a.data = r.channel, r.rest, append(a.data, r.data...)
	if a.rest > 0 {
		return nil, false
	}
	parcel, a.data = a.data, nil
	return parcel, true
}
