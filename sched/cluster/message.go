package cluster

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A kind says what a message on the channel of actions is for.
type kind uint8

const (
	kindApply      kind = iota // an argument, for the Run of origin and serial
	kindAck                    // number applies to that Run are off the sender's hands; maybe with an error
	kindCancelRun              // with the cause
	kindCall                   // an argument, for the sender's call of that serial
	kindResult                 // of that call
	kindError                  // likewise
	kindCancelCall             // with the cause
	kindSteal                  // the sender would take number actions that may run anywhere
)

type flags uint8

const (
	noResult    flags = 1 << iota // the call is an Apply
	onlyThere                     // it is not to be run again elsewhere
	offered                       // it was free to run anywhere
	cancelled                     // its context was done when it was sent
	hasDeadline                   // number is the nanoseconds that were left, for clocks differ
	together                      // the call is one of an Everywhere, and ends with the ID of its collectives
)

// A header starts each message. Its size is fixed, so that a large value can be
// encoded behind it before its destination is known.
type header struct {
	kind    kind
	flags   flags
	origin  uint16
	serial  uint64
	routine uint64
	number  int64
}

const headerSize = 28

// Most messages are small, and dead as soon as the mesh has copied them.
const smallMessage = 128

var smallMessages = sync.Pool{New: func() any { return new([smallMessage]byte) }}

func newMessage() []byte {
	room, _ := smallMessages.Get().(*[smallMessage]byte)
	return room[:headerSize]
}

// recycle takes a message that nobody will read again. Calling it is optional.
func recycle(message []byte) {
	if cap(message) == smallMessage {
		smallMessages.Put((*[smallMessage]byte)(message[:smallMessage]))
	}
}

func checkLength(message []byte) error {
	if len(message) > mesh.MaxMessage {
		return fmt.Errorf("%w: the value takes %d bytes, and the limit is %d", mesh.ErrTooLarge, len(message)-headerSize, mesh.MaxMessage-headerSize)
	}
	return nil
}

// put writes the header at the start of a message, and returns that.
func (h header) put(message []byte) []byte {
	message[0], message[1] = byte(h.kind), byte(h.flags)
	binary.LittleEndian.PutUint16(message[2:], h.origin)
	binary.LittleEndian.PutUint64(message[4:], h.serial)
	binary.LittleEndian.PutUint64(message[12:], h.routine)
	binary.LittleEndian.PutUint64(message[20:], uint64(h.number))
	return message
}

func parseMessage(message []byte) (h header, body []byte, ok bool) {
	if len(message) < headerSize {
		return header{}, nil, false
	}
	return header{
		kind: kind(message[0]), flags: flags(message[1]),
		origin:  binary.LittleEndian.Uint16(message[2:]),
		serial:  binary.LittleEndian.Uint64(message[4:]),
		routine: binary.LittleEndian.Uint64(message[12:]),
		number:  int64(binary.LittleEndian.Uint64(message[20:])),
	}, message[headerSize:], true
}

// describe notes the state of a context in the header.
func (h *header) describe(ctx context.Context) {
	if deadline, ok := ctx.Deadline(); ok {
		h.flags |= hasDeadline
		h.number = int64(time.Until(deadline))
	}
	if wasCancelled(ctx) {
		h.flags |= cancelled
	}
}

// wasCancelled is false after a deadline, which the other locality keeps by itself.
func wasCancelled(ctx context.Context) bool {
	return ctx.Err() == context.Canceled //nolint:errorlint // a context's error is never wrapped
}

// context returns one in the state that describe has noted.
func (h header) context(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	if h.flags&cancelled != 0 {
		cancel(nil)
	}
	if h.flags&hasDeadline == 0 {
		return ctx, cancel
	}
	ctx, stop := context.WithTimeout(ctx, time.Duration(h.number))
	return ctx, func(cause error) {
		cancel(cause)
		stop()
	}
}
