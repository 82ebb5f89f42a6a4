package logs

import (
	"math"
	"strconv"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/text"
)

// jsonVersion rises only when a reader of the one before would misread a line.
const jsonVersion = 1

// A jsonEncoder appends by hand, since reflection would cost several times as much.
type jsonEncoder struct{}

func (jsonEncoder) encode(out []byte, caption string, samples []counters.Sample) ([]byte, error) {
	out = strconv.AppendInt(append(out, `{"spindle":`...), jsonVersion, 10)
	if len(samples) > 0 {
		out = strconv.AppendInt(append(out, `,"sequence":`...), int64(max(samples[0].Sequence, 1)), 10)
		out = strconv.AppendFloat(append(out, `,"time":`...), takenAt(samples).Seconds(), 'f', 6, 64)
	}
	out = append(appendMember(out, `,"caption":`, caption), `,"counters":[`...)
	for i, s := range samples {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(append(out, `{"name":`...), s.Name), `,"value":`...)
		if math.IsNaN(s.Value) || math.IsInf(s.Value, 0) {
			out = append(appendNumber(append(out, '"'), s), '"')
		} else {
			out = appendNumber(out, s)
		}
		out = appendMember(appendMember(out, `,"unit":`, s.Unit), `,"label":`, s.Label)
		if s.Reset {
			out = append(out, `,"reset":true`...)
		}
		if s.Cumulative {
			out = append(out, `,"cumulative":true`...)
		}
		if s.Histogram != nil {
			out = appendHistogram(append(out, `,"histogram":`...), hist.Open(s.Histogram))
		}
		out = append(out, '}')
	}
	return append(out, "]}\n"...), nil
}

func appendHistogram(out []byte, h hist.Counts) []byte {
	out = strconv.AppendInt(append(out, `{"count":`...), h.Total(), 10)
	out = strconv.AppendInt(append(out, `,"max":`...), h.Max(), 10)
	out = strconv.AppendInt(append(out, `,"digits":`...), int64(h.Precision()), 10)
	out = append(out, `,"buckets":[`...)
	for highest, count := range h.Buckets() {
		if out[len(out)-1] != '[' {
			out = append(out, ',')
		}
		out = strconv.AppendInt(append(out, '['), highest, 10)
		out = append(strconv.AppendInt(append(out, ','), count, 10), ']')
	}
	return append(out, "]}"...)
}

func appendMember(out []byte, opening, text string) []byte {
	if text == "" {
		return out
	}
	return appendString(append(out, opening...), text)
}

func appendString(out []byte, content string) []byte {
	content = strings.ReplaceAll(strings.ReplaceAll(text.Printable(content), `\`, `\\`), `"`, `\"`)
	return append(append(append(out, '"'), content...), '"')
}
