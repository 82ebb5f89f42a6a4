package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle/spindle/bench/internal/work"
)

// A column shows one figure of each row.
type column struct {
	title string
	cell  func(r *result, row *row, workers int) string
}

var (
	roundsColumn = column{"rounds", func(_ *result, row *row, _ int) string { return strconv.Itoa(len(row.Samples)) }}
	peakColumn   = rowColumn("peak MB", "", (*row).peakMegabytes)

	timeColumns = []column{
		roundsColumn,
		rowColumn("median ms", "", func(row *row) float64 { return row.nanoseconds() / 1e6 }),
		rowColumn("spread", "%", func(row *row) float64 { return spread(row.times()) }),
		rowColumn("ns/task", "", (*row).nanosecondsPerTask),
		peakColumn,
		rowColumn("allocs/task", "", (*row).allocsPerTask),
		{"/spindle", func(r *result, row *row, workers int) string { return timeRatio(row, r.find(spindleName, workers)) }},
		{"/best peer", func(r *result, row *row, workers int) string { return timeRatio(row, r.fastestPeer(workers)) }},
		{"/1 worker", func(r *result, row *row, _ int) string {
			if row.Workers == 1 {
				return blank
			}
			return timeRatio(row, r.find(row.Contender, 1))
		}},
	}

	// cpuColumns suit a job that mostly sleeps, whose wall time says nothing.
	cpuColumns = []column{
		roundsColumn,
		rowColumn("core used in trickle", "%", (*row).tricklePercent),
		rowColumn("spread", "%", func(row *row) float64 { return spread(row.runPercents()) }),
		rowColumn("core used in silence", "%", (*row).silencePercent),
		peakColumn,
	}

	memoryColumns = []column{
		roundsColumn,
		rowColumn("MB while waiting", "", (*row).waitingMegabytes),
		rowColumn("bytes/task", "", func(row *row) float64 { return row.waitingMegabytes() * 1e6 / row.of.taskCount() }),
		rowColumn("MB kept afterwards", "", (*row).keptMegabytes),
		peakColumn,
	}

	trafficColumns = []column{
		roundsColumn,
		rowColumn("ns/task", "", (*row).nanosecondsPerTask),
		rowColumn("steals/task", "", (*row).stealsPerTask),
		rowColumn("wake-ups/task", "", (*row).wakeUpsPerTask),
		peakColumn,
	}

	meetingColumns = []column{
		roundsColumn,
		rowColumn("halves ran at once", "%", func(row *row) float64 { return 100 * row.metShare() }),
	}
)

func columnsFor(job *work.Job) []column {
	switch {
	case job.Silence > 0:
		return cpuColumns
	case job.Traffic:
		return trafficColumns
	case job.Kind == work.Suspended:
		return memoryColumns
	case job.Kind == work.Shares:
		return []column{roundsColumn, rowColumn("worst second, off the weights", "%", (*row).shareErrorPercent)}
	case job.Kind == work.Halves:
		return meetingColumns
	default:
		return timeColumns
	}
}

func rowColumn(title, unit string, read func(*row) float64) column {
	return column{title, func(_ *result, row *row, _ int) string { return number(read(row), unit) }}
}

func timeRatio(a, b *row) string { return number(a.nanoseconds()/b.nanoseconds(), "") }

func formatHeading(host machine, cfg *config) string {
	heading := host.String()
	switch {
	case len(cfg.from) > 0:
	case cfg.all:
		heading += fmt.Sprintf("\nRounds: %d", cfg.rounds)
	case cfg.targetsOnly:
		heading += fmt.Sprintf("\nRounds: %d, and fewer for slow rows", cfg.rounds)
	default:
		heading += fmt.Sprintf("\nRounds: %d; a row stops early once it has taken %v, but not before %d if a target rests on it",
			cfg.rounds, cfg.budget, min(targetRounds, cfg.rounds))
	}
	return heading + ".\nA ratio is the row's median time over the other's: lower is faster.\n"
}

func formatResult(r *result) string {
	heading := fmt.Sprintf("\n== %s: %s (%d tasks)\n", r.Name, r.About, r.Tasks)
	return heading + formatTables(r, func(workers int) string { return formatRows(r, workers, columnsFor(&r.Job)) })
}

// formatTables gives a table for each worker count, then the contenders that sat out, with a line for each reason.
func formatTables(r *result, format func(workers int) string) string {
	var reasons []string
	names := map[string][]string{}
	ran := false
	for _, row := range r.Rows {
		if !row.satOut() {
			ran = true
			continue
		}
		if names[row.excuse()] == nil {
			reasons = append(reasons, row.excuse())
		}
		names[row.excuse()] = append(names[row.excuse()], row.Contender)
	}
	var text strings.Builder
	workerCounts := r.Workers
	if !ran {
		text.WriteString("\nNone of the chosen contenders runs this.\n")
		workerCounts = nil
	}
	for _, workers := range workerCounts {
		text.WriteString("\n" + format(workers))
	}
	if len(reasons) > 0 {
		text.WriteString("\n")
	}
	for _, reason := range reasons {
		text.WriteString(strings.Join(slices.Compact(names[reason]), ", ") + ": " + reason + "\n")
	}
	return text.String()
}

func (r *row) satOut() bool { return r.Status == cannotRun || r.Status == leftOut }

func (r *row) excuse() string { return fmt.Sprintf("%s: %s", r.Status, r.Reason) }

func (r *row) notes(kind work.Kind) string {
	return joinRemarks(r.who.note, r.who.notes[kind], r.Settings)
}

func formatRows(r *result, workers int, columns []column) string {
	titles := []string{workerCount(workers)}
	for _, c := range columns {
		titles = append(titles, c.title)
	}
	t := table{{cells: titles}}
	for _, row := range r.Rows {
		if !row.shownFor(workers) || row.satOut() {
			continue
		}
		l := line{[]string{row.Contender}, row.excuse()}
		if row.Status == healthy {
			for _, c := range columns {
				l.cells = append(l.cells, c.cell(r, row, workers))
			}
			l.remark = row.notes(r.Job.Kind)
		}
		t = append(t, l)
	}
	return t.String()
}

func formatVerdicts(verdicts []verdict) string {
	t := table{{cells: []string{"case", "workers", "measured", "target", "outcome"}}}
	for _, v := range verdicts {
		t = append(t, line{[]string{v.Case, v.workersText(), v.valueText(), v.Bound, string(v.Outcome)}, v.Claim})
	}
	return "\n== Spindle's targets\n\n" + t.String()
}

func (v *verdict) workersText() string {
	if v.Workers == 0 {
		return blank
	}
	return strconv.Itoa(v.Workers)
}

func (v *verdict) valueText() string {
	switch {
	case v.Value != nil:
		return number(*v.Value, "")
	case v.Outcome == missed:
		return never
	default:
		return blank
	}
}

const (
	blank = "-"
	never = "never"
)

// number gives about three significant digits, and never an exponent.
func number(v float64, unit string) string {
	if math.IsNaN(v) {
		return blank
	}
	decimals := 0
	if v > 0 {
		decimals = min(max(2-int(math.Floor(math.Log10(v))), 0), 4)
	}
	return strconv.FormatFloat(v, 'f', decimals, 64) + unit
}

func workerCount(n int) string {
	if n == 1 {
		return "1 worker"
	}
	return fmt.Sprint(n, " workers")
}
