// Package wire reads and writes the fields of small binary messages.
package wire

import (
	"encoding/binary"
	"math"
)

// AppendInt adds a number that is not negative.
func AppendInt(to []byte, n int) []byte { return binary.AppendUvarint(to, uint64(n)) }

// AppendBlock adds bytes with their length.
func AppendBlock[B ~[]byte | ~string](to []byte, block B) []byte {
	return append(AppendInt(to, len(block)), block...)
}

// A Reader takes fields from the front of a message. Once one is missing or out of
// range, it returns only zeros, so that a caller need check only at the end.
type Reader struct {
	rest []byte
	bad  bool
}

// Read returns a reader whose results share the message's memory.
func Read(message []byte) *Reader { return &Reader{rest: message} }

// OK reports whether every field so far was there.
func (r *Reader) OK() bool { return !r.bad }

// More reports whether anything is left to read.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Len returns the number of bytes that are left.
func (r *Reader) Len() int { return len(r.rest) }

func (r *Reader) fail() { r.rest, r.bad = nil, true }

// Uint reads what [binary.AppendUvarint] wrote.
func (r *Reader) Uint() uint64 {
	n, width := binary.Uvarint(r.rest)
	if width <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[width:]
	return n
}

// Int reads what [AppendInt] wrote.
func (r *Reader) Int() int {
	n := r.Uint()
	if n > math.MaxInt {
		r.fail()
		return 0
	}
	return int(n)
}

// Signed reads what [binary.AppendVarint] wrote.
func (r *Reader) Signed() int64 {
	n, width := binary.Varint(r.rest)
	if width <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[width:]
	return n
}

// Fixed32 reads four bytes in little-endian order.
func (r *Reader) Fixed32() uint32 {
	if b := r.Bytes(4); r.OK() {
		return binary.LittleEndian.Uint32(b)
	}
	return 0
}

// Fixed64 reads eight bytes in little-endian order.
func (r *Reader) Fixed64() uint64 {
	if b := r.Bytes(8); r.OK() {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Bytes(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// Bytes reads n bytes.
func (r *Reader) Bytes(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.fail()
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Block reads what [AppendBlock] wrote.
func (r *Reader) Block() []byte { return r.Bytes(r.Int()) }

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.Bytes(len(r.rest)) }
