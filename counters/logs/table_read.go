package logs

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/text"
)

type tableState struct {
	sequence int
	time     time.Duration
	begun    bool            // its reading exists
	names    map[string]bool // in that reading
	corner   string
	head     string   // of the next row, if it was too long to stand beside its figures
	margin   int      // of that head
	columns  []string // nil between blocks
}

func (p *parser) takeTable(l line) int {
	if title, ok := strings.CutPrefix(l.text, tableTitle); ok {
		title, caption, _ := strings.Cut(title, ": ")
		seconds, number, _ := strings.Cut(title, " s, reading ")
		at, timeErr := parseSeconds(seconds)
		if sequence, err := strconv.Atoi(number); err == nil && timeErr == nil {
			if p.table = (&tableState{sequence: sequence, time: at, names: map[string]bool{}}); caption != "" {
				p.caption = caption
			}
			return 1
		}
	}
	t := p.table
	if t == nil {
		return 0
	}
	var cells []string
	for cell := range strings.SplitSeq(l.text, tableGap) {
		if cell = strings.TrimSpace(cell); cell != "" {
			cells = append(cells, cell)
		}
	}
	switch {
	case l.text == tableFooter:
	case len(cells) > 1 && t.columns == nil && isCorner(cells[0]):
		t.corner, t.columns, t.head = cells[0], cells[1:], ""
	case t.columns == nil || holdsRecord(l.text):
		return 0
	case len(cells) == len(t.columns)+1:
		t.head = ""
		p.addTableRow(l, cells[0], cells[1:])
	case len(cells) == len(t.columns) && t.head != "" && (len(cells) > 1 || l.margin > t.margin):
		p.addTableRow(l, t.head, cells)
		t.head = ""
	case len(cells) == 1 && p.peek(1).text != "":
		t.head, t.margin = t.head+l.text, l.margin
	default:
		p.report(l.number, Skipped, "the table's row has %d values, and its header %d", len(cells)-1, len(t.columns))
	}
	return 1
}

func (p *parser) addTableRow(l line, row string, cells []string) {
	t := p.table
	p.cells += len(cells)
	for i, cell := range cells {
		if cell == noFigure || t.columns[i] == shareColumn && strings.HasPrefix(t.corner, overheadCorner) {
			continue
		}
		f := Figure{Line: l.number}
		if err := f.setFromTable(cell); err != nil {
			p.report(l.number, Skipped, "column %s: %v", text.Quote(t.columns[i]), err)
			continue
		}
		f.Name, f.Sequence, f.Time = nameInTable(t.corner, row, t.columns[i]), t.sequence, t.time
		f = p.keepFigure(f)
		f.Reset, t.names[f.Name] = t.names[f.Name], true
		if l.open && i == len(cells)-1 {
			p.doubtEnd(&f)
		}
		if t.begun && p.continues(Table) {
			p.reading().Figures = append(p.reading().Figures, f)
		} else {
			p.addSnapshot(Table, f)
			t.begun = true
		}
	}
}

// setFromTable undoes forPeople, except for its rounding.
func (f *Figure) setFromTable(cell string) error {
	if strings.HasPrefix(cell, "p50 ") {
		return errors.New("a table only sums a histogram up; the formats json and hdr keep it")
	}
	number, unit, _ := strings.Cut(cell, " ")
	number, percent := strings.CutSuffix(strings.ReplaceAll(number, ",", ""), "%")
	if err := f.setValue(number); err != nil {
		return err
	}
	_, decimals, _ := strings.Cut(number, ".")
	scale := func(unit string, factor float64) {
		f.Unit, f.Value = unit, math.Round(f.Value*factor)
	}
	switch {
	case percent && decimals == "":
		f.Unit = "%"
	case percent:
		scale("0.01%", 100)
	case unit == "s" && len(decimals) == 6:
		f.Unit = unit
	case slices.Contains(nanosScale[:], unit):
		scale("ns", math.Pow(1000, float64(slices.Index(nanosScale[:], unit))))
	case slices.Contains(bytesScale[:], unit):
		scale("bytes", math.Pow(1000, float64(slices.Index(bytesScale[:], unit))))
	case strings.HasPrefix(unit, "[") && strings.HasSuffix(unit, "]"):
		f.Unit = unit[1 : len(unit)-1]
	case unit != "":
		return fmt.Errorf("the unit %s is unknown", text.Quote(unit))
	}
	return nil
}
