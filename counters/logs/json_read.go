package logs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	indented := l.text == "{" && strings.HasPrefix(p.peek(1).text, jsonMark)
	if indented || strings.HasPrefix(l.text, `{"c`) && strings.Contains(l.text, jsonMark) { // or with its keys sorted
		at = 0
	}
	if at < 0 {
		return 0
	}
	var object json.RawMessage
	source := &wrappedJSON{p, 1, l.text[at:]}
	if err := json.NewDecoder(source).Decode(&object); err != nil {
		p.report(l.number, Skipped, "the JSON object is damaged or cut short: %v", err)
		// A run that was cut short may have the next one appended to its last line.
		if again := strings.LastIndex(l.text, "{"+jsonMark); again > at {
			p.ahead[0].text = l.text[again:]
			return p.takeJSON(p.ahead[0])
		}
		return 1
	}
	if err := p.addJSON(object, l.number); err != nil {
		p.report(l.number, Skipped, "%v", err)
	} else if !indented {
		p.reportJoin(l, source.used)
	}
	return source.used
}

// wrappedJSON reads on from line to line, as far as the decoder asks, but not
// into another snapshot.
type wrappedJSON struct {
	*parser
	used int
	text string
}

func (w *wrappedJSON) Read(to []byte) (int, error) {
	if w.text == "" {
		next := w.peek(w.used)
		if next.text == "" || strings.Contains(next.text, jsonMark) && w.peek(w.used-1).text != "{" {
			return 0, io.EOF
		}
		if w.text = next.text; w.peek(w.used-1).spaceBefore(next, w.peek(0)) {
			w.text = " " + w.text
		}
		w.used++
	}
	n := copy(to, w.text)
	w.text = w.text[n:]
	return n, nil
}

func (p *parser) addJSON(object []byte, number int) error {
	var snapshot jsonSnapshot
	err := json.Unmarshal(object, &snapshot)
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
		f := Figure{Line: number, Sample: counters.Sample{
			Name: c.Name, Unit: c.Unit, Label: c.Label, Reset: c.Reset, Cumulative: c.Cumulative, Time: at, Sequence: snapshot.Sequence,
		}}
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
		figures = append(figures, p.keepFigure(f))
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
