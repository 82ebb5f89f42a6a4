package report

import (
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

// hpxKind returns what HPX would call a counter's kind.
func hpxKind(s counters.Sample) string {
	name, _ := logs.SplitName(s.Name) // a sample's name is well formed
	switch t := name.Type; {
	case s.Histogram != nil:
		return "histogram"
	case strings.HasPrefix(t, "/statistics/"), strings.HasPrefix(t, "/arithmetics/"):
		return "aggregated"
	case t == "/runtime/uptime":
		return "elapsed_time"
	case t == "/threads/idle-rate":
		return "average_count"
	case strings.HasPrefix(t, "/threads/time/average"), strings.HasPrefix(t, "/threads/wait-time/"):
		return "average_timer"
	case s.Cumulative:
		return "monotonically_increasing"
	}
	return "raw"
}
