package logs

import (
	"slices"

	"github.com/spindle/spindle/internal/text"
)

// A Format is a way to write counters down.
type Format string

// The formats. The first three are HPX's.
const (
	Normal   Format = "normal"    // a line for each counter, as in [counters.Sample.String]
	CSV      Format = "csv"       // a header of names, and a row for each snapshot
	CSVShort Format = "csv-short" // the same, with labels for names
	JSON     Format = "json"      // a line for each snapshot
	Table    Format = "table"     // for people: aligned, rounded, and 80 columns wide
	HDR      Format = "hdr"       // HdrHistogram's interval log; other counters become comments
)

// ParseFormat returns the format of that name. Its error names the nearest.
func ParseFormat(name string) (Format, error) {
	names := []string{string(Normal), string(CSV), string(CSVShort), string(JSON), string(Table), string(HDR)}
	if slices.Contains(names, name) {
		return Format(name), nil
	}
	return "", text.NoSuch("format", name, names)
}
