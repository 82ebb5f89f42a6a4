package rma

import (
	"fmt"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
)

const (
	// batchBytes is how much a batch may send and fetch before it goes without a flush.
	batchBytes = 64 << 10
	// batchesInFlight bounds the memory that one epoch takes for one target.
	batchesInFlight = 16
	// maxFetched bounds a reply: a batch that was nearly full, and one more step.
	maxFetched = 2 * batchBytes

	fetches = 0x80 // marks the Op of a step whose old elements are wanted
)

// A step is one operation on a range of elements. A batch is steps, one after another.
type step struct {
	op            Op
	fetch         bool
	offset, count int
}

// appendTo adds all of a step but its values.
func (s step) appendTo(batch []byte) []byte {
	code := byte(s.op)
	if s.fetch {
		code |= fetches
	}
	return wire.AppendInt(wire.AppendInt(append(batch, code), s.offset), s.count)
}

// A memory is a locality's elements, whatever their type.
type memory interface {
	// apply does all of a batch or nothing, and returns what it fetched.
	apply(batch []byte) ([]byte, error)
}

type elements[T Number] struct {
	format[T]
	slice []T
}

func (e elements[T]) apply(batch []byte) ([]byte, error) {
	size := 0
	for in := wire.Read(batch); in.More(); {
		s, _, err := e.readStep(in)
		if err != nil {
			return nil, err
		}
		if s.fetch {
			if size += s.count * e.width; size > maxFetched {
				return nil, collective.ErrMalformed
			}
		}
	}
	fetched := make([]byte, 0, size)
	for in := wire.Read(batch); in.More(); {
		s, values, _ := e.readStep(in)
		touched := e.slice[s.offset:][:s.count]
		if s.fetch {
			fetched = e.append(fetched, touched...)
		}
		e.update(touched, s.op, values)
	}
	return fetched, nil
}

func (e elements[T]) readStep(in *wire.Reader) (s step, values []byte, err error) {
	code := in.Byte()
	s = step{op: Op(code &^ fetches), fetch: code&fetches != 0, offset: in.Int(), count: in.Int()}
	if err := checkRange(s.offset, s.count, len(e.slice)); err != nil {
		return s, nil, err
	}
	switch {
	case s.op == NoOp:
	case s.op == swapIfEqual && s.count == 1:
		values = in.Bytes(2 * e.width)
	case e.allows(s.op):
		values = in.Bytes(s.count * e.width)
	default:
		err = collective.ErrMalformed
	}
	if !in.OK() {
		err = collective.ErrMalformed
	}
	return s, values, err
}

func checkRange(offset, count, length int) error {
	if offset < 0 || offset > length || count > length-offset {
		return fmt.Errorf("%w: %d elements from offset %d, where there are %d", ErrRange, count, offset, length)
	}
	return nil
}
