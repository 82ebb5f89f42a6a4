package logs

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/spindle/spindle/counters"

	"github.com/spindle/spindle/internal/text"
)

const (
	tableWidth = 110 // further columns go in a block of their own
	tableGap   = "  "
	tableTitle = "Counters at "
	noFigure   = "-"

	// The grid for what fits in no other has whole names as its rows.
	listCorner, listColumn = "counter", "value"
)

// A grid holds the counters of one object, with places as rows.
type grid struct {
	corner        string
	rows, columns []string
	known         map[string]bool // the rows
	cells         map[[2]string]string
}

type tableEncoder struct{}

func (tableEncoder) encode(out []byte, caption string, samples []counters.Sample) ([]byte, error) {
	if len(samples) == 0 {
		return out, nil
	}
	out = fmt.Appendf(out, "%s%.6f s, reading %d", tableTitle, takenAt(samples).Seconds(), max(samples[0].Sequence, 1))
	if caption != "" {
		out = append(out, ": "+text.Printable(caption)...)
	}
	out = append(out, "\n\n"...)
	var grids []*grid
	for _, s := range samples {
		corner, row, column := placeInTable(text.Printable(s.Name))
		cell := [2]string{row, column}
		i := slices.IndexFunc(grids, func(g *grid) bool { return g.corner == corner && g.cells[cell] == "" })
		if i < 0 {
			i, grids = len(grids), append(grids, &grid{corner: corner, known: map[string]bool{}, cells: map[[2]string]string{}})
		}
		grids[i].set(row, column, forPeople(s))
	}
	for _, g := range grids {
		out = g.appendBlocks(out)
	}
	return out, nil
}

func placeInTable(name string) (corner, row, column string) {
	name = strings.ReplaceAll(name, "  ", ` \u0020`) // two spaces end a cell
	if trimmed, ok := strings.CutSuffix(name, " "); ok {
		name = trimmed + `\u0020`
	}
	n := cutName(name)
	locality, place, _ := strings.Cut(n.instance, "/")
	if !strings.HasPrefix(locality, "locality#") || place == "" || len(n.counter) < 2 || strings.ContainsAny(n.instance+n.counter, "@ ") {
		return listCorner, name, listColumn
	}
	return n.object + "{" + locality + "}", place + n.parameter, n.counter[1:]
}

func (g *grid) set(row, column, text string) {
	if !g.known[row] {
		g.known[row], g.rows = true, append(g.rows, row)
	}
	if !slices.Contains(g.columns, column) {
		g.columns = append(g.columns, column)
	}
	g.cells[[2]string{row, column}] = text
}

func (g *grid) appendBlocks(out []byte) []byte {
	first := columnsOf(g.corner)
	for _, row := range g.rows {
		first = max(first, columnsOf(row))
	}
	widths := make([]int, len(g.columns))
	for i, column := range g.columns {
		widths[i] = columnsOf(column)
		for _, row := range g.rows {
			widths[i] = max(widths[i], columnsOf(g.cells[[2]string{row, column}]))
		}
	}
	for from, to := 0, 0; from < len(widths); from = to {
		for used := first; to < len(widths) && (to == from || used+len(tableGap)+widths[to] <= tableWidth); to++ {
			used += len(tableGap) + widths[to]
		}
		out = appendRow(out, g.corner, first, g.columns[from:to], widths[from:to])
		cells := make([]string, to-from)
		for _, row := range g.rows {
			filled := false
			for i, column := range g.columns[from:to] {
				text, ok := g.cells[[2]string{row, column}]
				if filled = filled || ok; !ok {
					text = noFigure
				}
				cells[i] = text
			}
			if filled {
				out = appendRow(out, row, first, cells, widths[from:to])
			}
		}
		out = append(out, '\n')
	}
	return out
}

func appendRow(out []byte, head string, headWidth int, cells []string, widths []int) []byte {
	out = append(out, head...)
	padding := headWidth - columnsOf(head)
	for i, cell := range cells {
		for range padding + len(tableGap) + widths[i] - columnsOf(cell) {
			out = append(out, ' ')
		}
		out, padding = append(out, cell...), 0
	}
	return append(out, '\n')
}

// columnsOf returns how wide text is on a terminal.
func columnsOf(text string) (columns int) {
	for _, r := range text {
		if r < unicode.MaxLatin1 {
			columns++
		} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns += 2
		} else if !unicode.Is(unicode.Mn, r) {
			columns++
		}
	}
	return columns
}

// A scale is the units of a table for one unit of a counter, each 1000 of the one before.
type scale [4]string

var (
	nanosScale = scale{"ns", "µs", "ms", "s"}
	bytesScale = scale{"B", "kB", "MB", "GB"}
)

// format keeps four digits or more, and at most three decimals.
func (units scale) format(value float64) string {
	step := 0
	for ; step < len(units)-1 && math.Abs(value) >= 999.95; step++ {
		value /= 1000
	}
	decimals := 3
	switch {
	case step == 0 && value == math.Trunc(value):
		decimals = 0
	case math.Abs(value) >= 99.995:
		decimals = 1
	case math.Abs(value) >= 9.9995:
		decimals = 2
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + " " + units[step]
}

func forPeople(s counters.Sample) string {
	if h := s.Histogram; h != nil {
		return fmt.Sprintf("p50 %s, p99 %s, max %s",
			nanosScale.format(float64(h.Percentile(50))), nanosScale.format(float64(h.Percentile(99))), nanosScale.format(float64(h.Max())))
	}
	switch s.Unit {
	case "ns":
		return nanosScale.format(s.Value)
	case "bytes":
		return bytesScale.format(s.Value)
	case "s":
		return strconv.FormatFloat(s.Value, 'f', 6, 64) + " s"
	case "0.01%":
		return strconv.FormatFloat(s.Value/100, 'f', 2, 64) + "%"
	case "%":
		return strconv.FormatFloat(s.Value, 'f', 0, 64) + "%"
	}
	content := strconv.FormatFloat(s.Value, 'g', 6, 64)
	if n, ok := s.Int(); ok {
		content = strconv.FormatInt(n, 10)
		for at := len(content) - 3; at > 0 && content[at-1] != '-'; at -= 3 {
			content = content[:at] + "," + content[at:]
		}
	}
	if s.Unit != "" {
		content += " [" + strings.Join(strings.Fields(text.Printable(s.Unit)), " ") + "]"
	}
	return content
}
