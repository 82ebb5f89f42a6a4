package main

import (
	"fmt"
	"math"
	"path"
	"strings"
	"time"
)

const grainName = "grain"

// efficiencyMarks are the percentages for which the shortest task that reaches them is reported.
var efficiencyMarks = []float64{50, 90}

// formatGrain shows a sweep, which runs from the shortest task to the longest, with a column for each length.
func formatGrain(sweep []*result) string {
	const heading = "\n== grain: a tree of tasks of each length; efficiency is the serial time over workers times wall time\n"
	return heading + formatTables(sweep[0], func(workers int) string {
		titles := []string{workerCount(workers)}
		for _, r := range sweep {
			titles = append(titles, r.taskLength())
		}
		for _, mark := range efficiencyMarks {
			titles = append(titles, fmt.Sprintf("%v%% at", mark))
		}
		t := table{{cells: titles}}
		for _, row := range sweep[0].Rows {
			if row.Workers == workers && !row.satOut() && row.Contender != serialName {
				t = append(t, grainLine(sweep, row.Contender, workers))
			}
		}
		return t.String()
	})
}

func grainLine(sweep []*result, name string, workers int) line {
	l := line{[]string{name}, sweep[0].find(name, workers).notes(sweep[0].Job.Kind)}
	for _, r := range sweep {
		l.cells = append(l.cells, number(r.efficiency(name, workers), "%"))
		if row := r.find(name, workers); row != nil && row.Status != healthy {
			l.remark = row.excuse()
		}
	}
	for _, mark := range efficiencyMarks {
		l.cells = append(l.cells, formatLength(shortestReaching(sweep, name, workers, mark)))
	}
	return l
}

// shortestReaching returns the task length, in nanoseconds, at which the efficiency first reaches
// a percentage: infinity if it never does, and NaN if a length on the way was not measured.
func shortestReaching(sweep []*result, name string, workers int, percent float64) float64 {
	for i, r := range sweep {
		switch here := r.efficiency(name, workers); {
		case math.IsNaN(here):
			return here
		case here < percent:
		case i == 0:
			return r.taskNanoseconds()
		default:
			before := sweep[i-1]
			from := logOdds(before.efficiency(name, workers))
			share := (logOdds(percent) - from) / (logOdds(here) - from)
			return before.taskNanoseconds() * math.Pow(r.taskNanoseconds()/before.taskNanoseconds(), share)
		}
	}
	return math.Inf(1)
}

// logOdds is the logarithm of work over overhead. Against that of the length it
// is a straight line, if a task's overhead is constant. Noise can pass 100%.
func logOdds(percent float64) float64 {
	percent = min(percent, 99)
	return math.Log(percent / (100 - percent))
}

func formatLength(nanoseconds float64) string {
	switch {
	case math.IsInf(nanoseconds, 1):
		return never
	case nanoseconds >= 1e3:
		return number(nanoseconds/1e3, "us")
	default:
		return number(nanoseconds, "ns")
	}
}

// taskNanoseconds is NaN for a case that is no part of a sweep.
func (r *result) taskNanoseconds() float64 {
	length, err := time.ParseDuration(r.taskLength())
	if err != nil || path.Dir(r.Name) != grainName {
		return math.NaN()
	}
	return float64(length)
}

func (r *result) efficiency(name string, workers int) (percent float64) {
	return 100 * r.find(serialName, 1).nanoseconds() / (float64(workers) * r.find(name, workers).nanoseconds())
}

// taskLength is in ASCII, as the flag takes it and as a table can align it.
func (r *result) taskLength() string { return strings.ReplaceAll(path.Base(r.Name), "µ", "u") }
