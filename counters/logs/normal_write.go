package logs

import (
	"bytes"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/text"
)

func appendNormal(out []byte, s counters.Sample) []byte {
	s.Name, s.Unit = inert(s.Name), guardSemicolons(text.Printable(s.Unit))
	return s.AppendTo(out)
}

// A normalEncoder writes the lines of appendNormal. From one snapshot to the next
// mostly the values change, so it keeps the other fields as text.
type normalEncoder struct {
	lines  []frame // by place in the latest snapshot
	middle middle
}

// A frame is the text at both ends of a counter's line.
type frame struct {
	name, unit string
	head, tail string // tail is "" only until they are made
}

// A middle is the text between a line's name and its value.
type middle struct {
	sequence int
	time     time.Duration
	text     []byte
}

func (e *normalEncoder) encode(out []byte, caption string, samples []counters.Sample) ([]byte, error) {
	if caption != "" {
		out = append(appendCell(out, caption), '\n')
	}
	if more := len(samples) - len(e.lines); more > 0 {
		e.lines = append(e.lines, make([]frame, more)...)
	}
	for i := range samples {
		s, line := &samples[i], &e.lines[i]
		line.fit(s)
		out = append(append(out, line.head...), e.middle.of(s)...)
		out = append(appendValue(out, *s), line.tail...)
	}
	return out, nil
}

func (f *frame) fit(s *counters.Sample) {
	if f.tail != "" && f.name == s.Name && f.unit == s.Unit {
		return
	}
	unit, _ := bytes.CutPrefix(appendNormal(nil, counters.Sample{Unit: s.Unit}), appendNormal(nil, counters.Sample{}))
	*f = frame{s.Name, s.Unit, string(appendCell(nil, s.Name)), string(unit) + "\n"}
}

func (t *middle) of(s *counters.Sample) []byte {
	if t.text == nil || t.sequence != s.Sequence || t.time != s.Time {
		line := appendNormal(t.text[:0], counters.Sample{Sequence: s.Sequence, Time: s.Time})
		*t = middle{s.Sequence, s.Time, bytes.TrimSuffix(line, []byte("0"))} // the value
	}
	return t.text
}
