package printer

import (
	"strings"

	"github.com/spindle/spindle/counters"
)

// hpxKinds gives the kind of the first row whose text is in a counter's type.
var hpxKinds = []struct{ text, kind string }{
	{"/uptime", "elapsed_time"},
	{"/idle-rate", "average_count"},
	{"/time/average", "average_timer"},
	{"/wait-time/", "average_timer"},
	{"/instantaneous", "raw"},
	{"/count/waiters", "raw"},
	{"/count/instances", "raw"},
	{"/count/workers", "raw"},
	{"/count/go", "raw"},
	{"/count/cpus", "raw"},
	{"/time/max", "raw"},
	{"/time/wait-max", "raw"},
	{"/time/p50", "raw"},
	{"/time/p9", "raw"},
	{"/time/wait-p", "raw"},
	{"/memory/allocated", "monotonically_increasing"},
	{"/io/", "monotonically_increasing"},
	{"/count/", "monotonically_increasing"},
	{"/time/", "monotonically_increasing"},
}

// hpxKind returns what HPX would call a counter's kind.
func hpxKind(s counters.Sample) string {
	switch {
	case s.Histogram != nil:
		return "histogram"
	case strings.HasPrefix(s.Name, "/statistics"), strings.HasPrefix(s.Name, "/arithmetics"):
		return "aggregated"
	}
	name, _, _ := strings.Cut(s.Name, "@")
	name = name[strings.IndexByte(name, '}')+1:]
	for _, row := range hpxKinds {
		if strings.Contains(name, row.text) {
			return row.kind
		}
	}
	return "raw"
}
