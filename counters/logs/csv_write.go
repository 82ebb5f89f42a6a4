package logs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/text"
)

const (
	laterColumn    = "later"
	laterSeparator = " | "
)

// A key tells the counters of a snapshot apart. A name comes twice if it is
// read both with and without a reset.
type key struct {
	name  string
	reset bool
}

// A csvEncoder fixes its columns at the first snapshot.
type csvEncoder struct {
	Options
	short bool

	columns  []key
	position map[key]int // nil until the first snapshot
	reported map[key]bool
	row      []int // for each column, the index of its sample, or -1
}

func (e *csvEncoder) encode(out []byte, _ string, samples []counters.Sample) ([]byte, error) {
	if e.position == nil {
		out = e.begin(out, samples)
	}
	newcomers := e.arrange(samples)
	start := len(out)
	for _, i := range e.row {
		if i >= 0 {
			out = appendValue(out, samples[i])
		}
		out = append(out, ',')
	}
	var warning error
	if e.Growing {
		out = appendCell(out, laterCell(newcomers))
	} else {
		out, warning = out[:len(out)-1], e.report(newcomers)
	}
	if len(out) == start {
		out = append(out, `""`...) // readers skip an empty line
	}
	return append(out, '\n'), warning
}

func (e *csvEncoder) begin(out []byte, samples []counters.Sample) []byte {
	e.Growing = e.Growing || len(samples) == 0
	e.position, e.reported, e.row = map[key]int{}, map[key]bool{}, make([]int, len(samples))
	titles := make([]string, len(samples))
	for i, s := range samples {
		e.columns = append(e.columns, key{s.Name, s.Reset})
		e.position[e.columns[i]], titles[i] = i, s.Name
	}
	if e.NoHeader {
		return out
	}
	if e.short {
		applyLabels(titles, samples)
	}
	taken := map[string]bool{laterColumn: true}
	for _, title := range titles {
		distinct := title
		for n := 2; taken[inert(distinct)]; n++ {
			distinct = strconv.Itoa(n) + ":" + title
		}
		taken[inert(distinct)] = true
		out = append(appendCell(out, distinct), ',')
	}
	if e.Growing {
		return append(out, laterColumn+"\n"...)
	}
	return append(out[:len(out)-1], '\n')
}

// applyLabels puts labels in place of names. Where counters share a label, each
// adds the parts of its name in which they differ.
func applyLabels(titles []string, samples []counters.Sample) {
	sharing := map[string][]int{}
	for i, s := range samples {
		if s.Label != "" {
			sharing[s.Label] = append(sharing[s.Label], i)
		}
	}
	for label, columns := range sharing {
		parts := make([][4]string, len(columns))
		for j, i := range columns {
			n := cutName(samples[i].Name)
			_, place, _ := strings.Cut(n.instance, "locality#")
			locality, place, _ := strings.Cut(place, "/")
			parts[j] = [4]string{":" + n.object + n.counter, ":locality#" + locality, ":" + place, n.parameter}
			titles[i] = label
		}
		for p := range parts[0] {
			if slices.ContainsFunc(parts, func(other [4]string) bool { return other[p] != parts[0][p] }) {
				for j, i := range columns {
					titles[i] += parts[j][p]
				}
			}
		}
	}
}

// arrange fills e.row, and returns the samples that have no column.
func (e *csvEncoder) arrange(samples []counters.Sample) (newcomers []counters.Sample) {
	for column := range e.row {
		e.row[column] = -1
	}
	for i, s := range samples {
		k, column, known := key{s.Name, s.Reset}, i, true
		if i >= len(e.columns) || e.columns[i] != k {
			column, known = e.position[k]
		}
		if known && e.row[column] < 0 {
			e.row[column] = i
		} else {
			newcomers = append(newcomers, s)
		}
	}
	return newcomers
}

func laterCell(newcomers []counters.Sample) string {
	var cell []byte
	for i, s := range newcomers {
		if i > 0 {
			cell = append(cell, laterSeparator...)
		}
		s.Name, s.Unit = escapeBars(s.Name), escapeBars(s.Unit)
		cell = appendNormal(cell, s)
	}
	return string(cell)
}

func escapeBars(text string) string { return strings.ReplaceAll(text, "|", `\u007c`) }

func (e *csvEncoder) report(newcomers []counters.Sample) error {
	var fresh []string
	for _, s := range newcomers {
		if k := (key{s.Name, s.Reset}); !e.reported[k] {
			e.reported[k], fresh = true, append(fresh, s.Name)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	what := text.Quote(fresh[0])
	if len(fresh) > 1 {
		what += fmt.Sprintf(", with %d more,", len(fresh)-1)
	}
	return fmt.Errorf("%s appeared after the first row and is left out: %w; the formats normal and json keep every counter", what, ErrNoColumn)
}
