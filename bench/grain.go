package main

import (
	"fmt"
	"path"
	"strings"
)

// efficiencyMarks are the percentages for which the shortest task that reaches them is reported.
var efficiencyMarks = []float64{50, 90}

// formatGrain shows a sweep, which runs from the shortest task to the longest, with a column for each length.
func formatGrain(sweep []*result, workerCounts []int) string {
	const heading = "\n== grain: a tree of tasks of each length; efficiency is the serial time over workers times wall time\n"
	return heading + formatTables(sweep[0], workerCounts, func(workers int) string {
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
		if row := r.find(name, workers); row.Status != healthy {
			l.remark = row.excuse()
		}
	}
	for _, mark := range efficiencyMarks {
		l.cells = append(l.cells, shortestReaching(sweep, name, workers, mark))
	}
	return l
}

func shortestReaching(sweep []*result, name string, workers int, percent float64) string {
	for _, r := range sweep {
		if r.efficiency(name, workers) >= percent {
			return r.taskLength()
		}
	}
	return blank
}

func (r *result) efficiency(name string, workers int) (percent float64) {
	return 100 * r.find(serialName, 1).nanoseconds() / (float64(workers) * r.find(name, workers).nanoseconds())
}

// taskLength is in ASCII, as the flag takes it and as a table can align it.
func (r *result) taskLength() string { return strings.ReplaceAll(path.Base(r.Name), "µ", "u") }
