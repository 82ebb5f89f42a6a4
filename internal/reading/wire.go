package reading

import (
	"encoding/binary"
	"errors"

	"github.com/spindle/spindle/internal/spelling"
)

// This file lets gob carry the types that hide their fields. Package gather
// does the rest, so that only a job links gob.

var errMalformed = errors.New("a reading is malformed")

// GobEncode writes the key and the wait of each worker that has one, in order.
func (w Waits) GobEncode() ([]byte, error) {
	var out []byte
	for _, page := range w.pages {
		for i, nanos := range page.nanos {
			if nanos != 0 {
				out = binary.AppendVarint(binary.AppendVarint(out, page.first+int64(i)), nanos)
			}
		}
	}
	return out, nil
}

// GobDecode reverses GobEncode.
func (w *Waits) GobDecode(data []byte) error {
	*w = Waits{}
	for in := (numbers{rest: data}); len(in.rest) > 0; {
		key, nanos := in.next(), in.next()
		slot, last := key&(waitsPerPage-1), len(w.pages)-1
		if in.bad || last >= 0 && key < w.pages[last].first {
			return errMalformed
		}
		if last < 0 || w.pages[last].first != key-slot {
			w.pages, last = append(w.pages, waitPage{key - slot, new([waitsPerPage]int64)}), last+1
		}
		w.pages[last].nanos[slot] += nanos
		w.total += nanos
	}
	return nil
}

// GobEncode writes each figure, and the text of why it is missing.
func (s *System) GobEncode() ([]byte, error) {
	var out []byte
	for f, value := range &s.values {
		var reason string
		if s.missing[f] != nil {
			reason = s.missing[f].Error()
		}
		out = append(binary.AppendVarint(binary.AppendVarint(out, value), int64(len(reason))), reason...)
	}
	return out, nil
}

// GobDecode reverses GobEncode.
func (s *System) GobDecode(data []byte) error {
	in := numbers{rest: data}
	for f := range figures {
		value, length := in.next(), in.next()
		if in.bad || length < 0 || length > int64(len(in.rest)) {
			return errMalformed
		}
		if s.Set(f, value, nil); length > 0 {
			s.missing[f], in.rest = errors.New(spelling.Printable(string(in.rest[:length]))), in.rest[length:]
		}
	}
	return nil
}

// numbers reads varints, and remembers whether one was bad.
type numbers struct {
	rest []byte
	bad  bool
}

func (in *numbers) next() int64 {
	n, size := binary.Varint(in.rest)
	if size <= 0 {
		in.bad = true
		return 0
	}
	in.rest = in.rest[size:]
	return n
}
