package logs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/text"
)

const (
	tableWidth  = 80 // further columns go in a block of their own
	tableGap    = "  "
	tableTitle  = "Counters at "
	tableFooter = "To learn where the time went and why, run with --explain."
	noFigure    = "-"
	shareColumn = "share" // of the workers' time; it is no counter
)

// A grid is one block of a table.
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
	overall := map[string]float64{} // by locality
	for _, s := range samples {
		if strings.HasSuffix(s.Name, "/total/total}/time/overall") {
			overall[localityOf(s.Name)] = s.Value
		}
	}
	var grids []*grid
	footer := ""
	for _, s := range samples {
		corner, row, column := placeInTable(text.Printable(s.Name))
		i := slices.IndexFunc(grids, func(g *grid) bool { return g.corner == corner && g.cells[[2]string{row, column}] == "" })
		if i < 0 {
			i, grids = len(grids), append(grids, &grid{corner: corner, known: map[string]bool{}, cells: map[[2]string]string{}})
		}
		grids[i].set(row, column, forPeople(s))
		if whole := overall[localityOf(s.Name)]; strings.HasPrefix(corner, overheadCorner) && whole > 0 {
			grids[i].set(row, shareColumn, fmt.Sprintf("%.2f%%", 100*s.Value/whole))
			footer = tableFooter + "\n"
		}
	}
	for _, g := range grids {
		out = g.appendBlocks(out)
	}
	return append(out, footer...), nil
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

// appendBlocks gives the heads of the rows the room that the figures leave.
func (g *grid) appendBlocks(out []byte) []byte {
	widths := make([]int, len(g.columns))
	for i, column := range g.columns {
		widths[i] = len(tableGap) + text.Width(column)
		for _, row := range g.rows {
			widths[i] = max(widths[i], len(tableGap)+text.Width(g.cells[[2]string{row, column}]))
		}
	}
	for from, to := 0, 0; from < len(widths); from = to {
		headWidth, room := text.Width(g.corner), tableWidth
		for ; to < len(widths) && (to == from || room-widths[to] >= headWidth); to++ {
			room -= widths[to]
		}
		for _, row := range g.rows {
			if width := text.Width(row); width <= room {
				headWidth = max(headWidth, width)
			}
		}
		out = appendRow(out, g.corner, headWidth, g.columns[from:to], widths[from:to])
		for _, row := range g.rows {
			var cells []string
			for _, column := range g.columns[from:to] {
				cells = append(cells, cmp.Or(g.cells[[2]string{row, column}], noFigure))
			}
			if slices.ContainsFunc(cells, func(cell string) bool { return cell != noFigure }) {
				out = appendRow(out, row, headWidth, cells, widths[from:to])
			}
		}
		out = append(out, '\n')
	}
	return out
}

// appendRow puts a head that is too long above its figures, so that no name is cut.
func appendRow(out []byte, head string, headWidth int, cells []string, widths []int) []byte {
	for long := text.Width(head) > headWidth; long && head != ""; {
		piece := text.Fit(head, tableWidth-len(`\u0020\u0020`))
		out, head = append(out, guardEnds(piece)+"\n"...), head[len(piece):]
	}
	out = append(out, head...)
	padding := headWidth - text.Width(head)
	for i, cell := range cells {
		out, padding = append(out, strings.Repeat(" ", padding+widths[i]-text.Width(cell))+cell...), 0
	}
	return append(out, '\n')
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
