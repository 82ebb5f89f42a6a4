package reading

import (
	"encoding/binary"
	"errors"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/internal/text"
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
	for in := wire.Read(data); in.More(); {
		key, nanos := in.Signed(), in.Signed()
		slot, last := key&(waitsPerPage-1), len(w.pages)-1
		if !in.OK() || last >= 0 && key < w.pages[last].first {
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
		out = wire.AppendBlock(binary.AppendVarint(out, value), reason)
	}
	return out, nil
}

// GobDecode reverses GobEncode.
func (s *System) GobDecode(data []byte) error {
	in := wire.Read(data)
	for f := range figures {
		value, reason := in.Signed(), in.Block()
		if !in.OK() {
			return errMalformed
		}
		if s.Set(f, value, nil); len(reason) > 0 {
			s.missing[f] = errors.New(text.Printable(string(reason)))
		}
	}
	return nil
}
