package counters

import (
	"strconv"
	"strings"
	"time"
)

// A Sample is one counter's figure in one snapshot.
type Sample struct {
	Name     string        // in full; [Snapshot.Value] takes it back
	Value    float64       // a whole number, unless it is in seconds, derived, or from a function
	Unit     string        // such as "ns", "s", "%", "0.01%" or "bytes"; "" for a count
	Time     time.Duration // of the snapshot, since the runtime or the process started
	Sequence int           // the number of the reading, from 1
	Label    string        // of its [Request]
	Reset    bool          // it covers only the time since the reading before

	// Cumulative is that of its [Type], but false for a name's part of the span,
	// which can fall.
	Cumulative bool

	// Histogram is set for the types whose name ends in "histogram". Value is
	// then its mean.
	Histogram *Histogram

	whole int64 // Value before rounding, which sets in above 2^53
}

// Int returns the value as a whole number, if it is one. Unlike Value it is
// exact above 2^53.
func (s Sample) Int() (n int64, ok bool) {
	if float64(s.whole) == s.Value {
		return s.whole, true
	}
	if -(1<<53) <= s.Value && s.Value <= 1<<53 && float64(int64(s.Value)) == s.Value {
		return int64(s.Value), true
	}
	return 0, false
}

// WithInt returns the sample with the value n, which [Sample.Int] and
// [Sample.String] give back exactly.
func (s Sample) WithInt(n int64) Sample {
	s.Value, s.whole = float64(n), n
	return s
}

// String returns the sample in HPX's normal format, without a newline:
//
//	name,sequence,timestamp,[s],value[,[unit]]
//
// Whole numbers are exact and in full. The value of a histogram is
// lower:upper:buckets and then each bucket's share in 0.1%, as in HPX. The line
// is a valid CSV record.
func (s Sample) String() string { return string(s.AppendTo(make([]byte, 0, 160))) }

// AppendTo appends what [Sample.String] returns.
func (s Sample) AppendTo(line []byte) []byte {
	line = append(append(line, csvField(s.Name)...), ',')
	line = append(strconv.AppendInt(line, int64(max(s.Sequence, 1)), 10), ',')
	line = append(strconv.AppendFloat(line, s.Time.Seconds(), 'f', 6, 64), ",[s],"...)
	if s.Histogram != nil {
		line = s.Histogram.appendArray(line)
	} else if n, ok := s.Int(); ok {
		line = strconv.AppendInt(line, n, 10)
	} else {
		line = strconv.AppendFloat(line, s.Value, 'f', -1, 64)
	}
	if s.Unit != "" {
		line = append(append(line, ','), csvField("["+s.Unit+"]")...)
	}
	return line
}

func csvField(text string) string {
	if strings.IndexByte(text, ',') < 0 && strings.IndexByte(text, '"') < 0 {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
