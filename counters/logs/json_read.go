package logs

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/hist"
)

const jsonMark = `"spindle":`

type jsonSnapshot struct {
	Spindle  int
	Sequence int
	Time     float64
	Caption  string
	Counters []struct {
		Name, Unit, Label string
		Value             json.RawMessage
		Reset, Cumulative bool
		Histogram         *distribution
	}
}

// A distribution is a histogram as a log holds it.
type distribution struct {
	Max     int64
	Digits  hist.Precision
	Buckets [][2]int64 // the highest duration, and the count
}

func (d distribution) histogram() (*counters.Histogram, error) {
	if d.Digits < 0 || d.Digits > hist.Fine {
		return nil, fmt.Errorf("the histogram has %d digits, and at most %d are read", d.Digits, hist.Fine)
	}
	recorder := hist.Recorder{Precision: d.Digits}
	total := int64(0)
	for i, bucket := range d.Buckets {
		if total += bucket[1]; bucket[0] < 0 || bucket[1] < 0 || total < 0 || d.Max < 0 {
			return nil, errors.New("the histogram has a duration or a count out of range")
		}
		if i == len(d.Buckets)-1 && d.Max > hist.Highest {
			bucket[0] = d.Max
		}
		recorder.Record(min(bucket[0], d.Max), bucket[1])
	}
	if d.Digits == 0 {
		recorder.Record(d.Max, 1)
	}
	return hist.Seal[counters.Histogram](recorder.Counts()), nil
}

func (p *parser) takeJSON(l line) int {
	at := strings.Index(l.text, "{"+jsonMark)
	indented := false
	if l.text == "{" {
		next, _ := p.peek(1)
		indented = strings.HasPrefix(next.text, jsonMark)
	}
	if strings.HasPrefix(l.text, `{"c`) && strings.Contains(l.text, jsonMark) { // with its keys sorted
		at = 0
	}
	if at < 0 && !indented {
		return 0
	}
	text, used := p.joinObject(l, max(at, 0))
	if used == 0 {
		// A run that was cut short may have the next one appended to its last line.
		p.report(l.number, Skipped, "the JSON object does not end; it may be cut short")
		if again := strings.LastIndex(l.text, "{"+jsonMark); again > at {
			text, used = p.joinObject(l, again)
		}
		if used == 0 {
			return 1
		}
	}
	if err := p.addJSON(text, l.number); err != nil {
		p.report(l.number, Skipped, "%v", err)
	} else if !indented {
		p.reportJoin(l, used)
	}
	return used
}

// joinObject returns the JSON object that begins at an offset in the next line.
func (p *parser) joinObject(first line, offset int) (object string, used int) {
	l := first
	var text strings.Builder
	depth, quoted, escaped := 0, false, false
	for piece := l.text[offset:]; piece != "" && text.Len() < maxLineBytes; piece = l.text {
		used++
		for i := range len(piece) {
			switch c := piece[i]; {
			case escaped:
				escaped = false
			case quoted:
				quoted, escaped = c != '"', c == '\\'
			case c == '"':
				quoted = true
			case c == '{':
				depth++
			case c == '}':
				if depth--; depth == 0 {
					return text.String() + piece[:i+1], used
				}
			}
		}
		next, _ := p.peek(used)
		if used > 1 && strings.Contains(next.text, jsonMark) || strings.Contains(next.text, "{"+jsonMark) {
			break
		}
		if text.WriteString(piece); quoted && l.spaceBefore(next, first) {
			text.WriteByte(' ')
		}
		l = next
	}
	return "", 0
}

func (p *parser) addJSON(text string, number int) error {
	var snapshot jsonSnapshot
	err := json.Unmarshal([]byte(text), &snapshot)
	at, inRange := duration(snapshot.Time)
	switch {
	case snapshot.Spindle > jsonVersion:
		return fmt.Errorf("it is in version %d of the JSON format, and this release reads up to %d; use a later one", snapshot.Spindle, jsonVersion)
	case err != nil:
		return fmt.Errorf("the JSON object is damaged: %w", err)
	case !inRange:
		return fmt.Errorf("the time %g is out of range", snapshot.Time)
	}
	figures := make([]Figure, 0, len(snapshot.Counters))
	for i, c := range snapshot.Counters {
		f := Figure{Line: number}
		f.Cumulative = c.Cumulative
		f.Name, f.Unit, f.Label, f.Reset, f.Time, f.Sequence = p.keep(c.Name), p.keep(c.Unit), p.keep(c.Label), c.Reset, at, snapshot.Sequence
		if err = f.setJSONValue(string(c.Value)); err == nil && c.Histogram != nil {
			f.Histogram, err = c.Histogram.histogram()
		}
		if err == nil && f.Name == "" {
			err = errors.New("it has no name")
		}
		if err != nil {
			p.report(number, Skipped, "counter %d: %v", i+1, err)
			continue
		}
		figures = append(figures, f)
	}
	if snapshot.Caption != "" {
		p.caption = snapshot.Caption
	}
	if len(figures) > 0 {
		p.addSnapshot(JSON, figures...)
	}
	return nil
}

// setJSONValue allows the short exponents that JSON tools write.
func (f *Figure) setJSONValue(text string) error {
	if strings.ContainsAny(text, "eE") && json.Unmarshal([]byte(text), &f.Value) == nil {
		return nil
	}
	return f.setValue(strings.Trim(text, `"`))
}
