package counters

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Sample is one counter's figure in one snapshot.
type Sample struct {
	Name  string        // in full; [Snapshot.Value] takes it back
	Value float64       // a whole number, unless the unit is "s"
	Unit  string        // "ns", "s", "%", "0.01%", or "" for a count
	Time  time.Duration // of the snapshot, since the runtime or the process started

	whole int64 // Value before rounding, which sets in above 2^53
}

// String returns the sample in HPX's normal format, without a newline:
//
//	name,sequence,timestamp,[s],value[,[unit]]
//
// Whole numbers are exact and in full. The line is a valid CSV record.
func (s Sample) String() string {
	value := strconv.FormatInt(s.whole, 10)
	if float64(s.whole) != s.Value {
		value = strconv.FormatFloat(s.Value, 'f', -1, 64)
	}
	line := fmt.Sprintf("%s,1,%.6f,[s],%s", csvField(s.Name), s.Time.Seconds(), value)
	if s.Unit != "" {
		line += ",[" + s.Unit + "]"
	}
	return line
}

func csvField(text string) string {
	if !strings.ContainsAny(text, `,"`) {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}
