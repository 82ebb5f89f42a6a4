package logs

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/text"
)

// maxCSVPieces is how many lines a header or a row may be wrapped into.
const maxCSVPieces = 256

// A csvHeader says what the rows below it hold.
type csvHeader struct {
	format    Format
	separator rune
	titles    []string // without "later"
	columns   []Figure // each with its Name or its Label
	later     bool
	wrapWidth int  // 0 unless the header was wrapped
	begun     bool // a row has given figures
	rows      int
}

func (h *csvHeader) width() int {
	if h.later {
		return len(h.columns) + 1
	}
	return len(h.columns)
}

// splitRow returns the cells of a row of values, or nil if text is none.
func splitRow(text string, separator rune) []string {
	if text == "" || !strings.ContainsAny(text[:1], `0123456789+-.,;"nNiI`) {
		return nil
	}
	cells := splitFields(text, separator)
	values := 0
	for i, cell := range cells {
		if isValue(cell) || i == len(cells)-1 && isLater(cell) {
			values++
		} else if cell != "" && cell != "invalid" {
			return nil
		}
	}
	if values == 0 && len(cells) == 1 && cells[0] != "" {
		return nil
	}
	return cells
}

func cellsIn(text string) (cells int) {
	for _, separator := range separators {
		cells = max(cells, len(splitRow(text, separator)))
	}
	return cells
}

func isValue(cell string) bool { return new(Figure).setValue(cell) == nil }

func isLater(cell string) bool { return nameStart(cell) == 0 && strings.Contains(cell, ",[s],") }

func newHeader(titles []string, separator rune) *csvHeader {
	h := &csvHeader{format: CSV, separator: separator}
	for len(titles) > 1 && titles[len(titles)-1] == "" {
		titles = titles[:len(titles)-1]
	}
	if h.later = len(titles) > 0 && titles[len(titles)-1] == laterColumn; h.later {
		titles = titles[:len(titles)-1]
	}
	h.titles = titles
	for _, title := range titles {
		var column Figure
		number, name, numbered := strings.Cut(title, ":")
		switch _, err := strconv.Atoi(number); {
		case isName(title):
			column.Name = title
		case numbered && err == nil && isName(name):
			column.Name, column.Reset = name, true
		default:
			column.Label, h.format = title, CSVShort
			if len(title) > 1 && title[0] == '\'' && inert(title[1:]) != title[1:] {
				column.Label = title[1:]
			}
		}
		h.columns = append(h.columns, column)
	}
	return h
}

// namedHeader returns the header if all its titles are names.
func namedHeader(text string) *csvHeader {
	var best *csvHeader
	for _, separator := range separators {
		titles := splitFields(text, separator)
		if h := newHeader(titles, separator); len(titles) > 0 && h.format == CSV && (best == nil || h.width() > best.width()) {
			best = h
		}
	}
	return best
}

func (p *parser) takeHeader(l line) int {
	h, used := p.joinHeader(l)
	if h == nil {
		if h, used = p.labelledHeader(l), 1; h == nil {
			return p.takeHeadless(l)
		}
	}
	p.reportJoin(l, used)
	p.useHeader(h)
	return used
}

func (p *parser) useHeader(h *csvHeader) {
	for i := range h.columns {
		h.columns[i].Name, h.columns[i].Label = p.keep(h.columns[i].Name), p.keep(h.columns[i].Label)
	}
	p.csv = h
}

func (p *parser) joinHeader(first line) (*csvHeader, int) {
	if nameStart(first.text) != 0 && first.text != laterColumn {
		return nil, 0
	}
	pieces, size, widest := []string{first.text}, len(first.text), first.width
	for last := first; len(pieces) < maxCSVPieces && size < maxLineBytes; {
		next, _ := p.peek(len(pieces))
		if next.text == "" || beginsRecord(next.text) || nameStart(next.text) == 0 && !strings.HasSuffix(last.text, ",") {
			break
		}
		// A lone number below a full line is the end of a name, if there are more columns.
		if cells := cellsIn(next.text); cells > 0 {
			if h := namedHeader(strings.Join(pieces, "")); h != nil && (cells > 1 || h.width() == 1 || last.width < widest || len(pieces) == 1) {
				if len(pieces) > 1 {
					h.wrapWidth = widest
				}
				return h, len(pieces)
			}
		}
		if last.width < widest/2 { // no mailer would have broken it there
			break
		}
		pieces, size, widest, last = append(pieces, next.text), size+len(next.text), max(widest, next.width), next
	}
	if h := namedHeader(first.text); h != nil && h.width() > 1 {
		return h, 1
	}
	// Someone may have added a column of their own.
	if titles := splitFields(first.text, ','); len(titles) > 2 && isName(titles[0]) && isName(titles[1]) {
		return newHeader(titles, ','), 1
	}
	return nil, 0
}

// labelledHeader takes a line for csv-short's header only if a row follows.
func (p *parser) labelledHeader(l line) *csvHeader {
	next, _ := p.peek(1)
	for _, separator := range separators {
		cells := splitRow(next.text, separator)
		if cells == nil || splitRow(l.text, separator) != nil {
			continue
		}
		titles := splitFields(l.text, separator)
		h := newHeader(titles, separator)
		if len(titles) == 0 || len(titles) == 1 && (strings.ContainsAny(l.text, " ;\t") || nameStart(l.text) == 0) ||
			slices.Contains(titles, "[s]") || slices.Contains(h.titles, "") {
			continue
		}
		if len(titles) == len(cells) {
			cells = cells[:h.width()] // both may end in a separator
		}
		switch old := p.csv; {
		case old != nil && slices.Equal(old.titles, h.titles):
			return old.again()
		case old != nil && (h.width() == 1 || h.width() != len(cells) || old.rows == 0 || strings.Contains(l.text, ", ")):
			return nil // other output between the rows
		case len(cells) > h.width():
			p.report(l.number, Doubtful, "%d labels stand over %d columns, as when HPX expands a wildcard, so the columns are only numbered", h.width(), len(cells))
			numbered := numberedHeader(len(cells), separator)
			numbered.titles = h.titles
			return numbered
		}
		return h
	}
	return nil
}

// again returns the header for a further run.
func (h *csvHeader) again() *csvHeader {
	next := *h
	next.begun, next.rows = false, 0
	return &next
}

func numberedHeader(width int, separator rune) *csvHeader {
	titles := make([]string, width)
	for i := range titles {
		titles[i] = "column " + strconv.Itoa(i+1)
	}
	return newHeader(titles, separator)
}

func (p *parser) takeHeadless(l line) int {
	cells := splitRow(l.text, ',')
	if len(cells) < 2 || strings.Trim(l.text, ",") == "" {
		return 0
	}
	p.report(l.number, Doubtful, "these rows have no header, so the columns are only numbered")
	h := numberedHeader(len(cells), ',')
	if isLater(cells[len(cells)-1]) {
		h = numberedHeader(len(cells)-1, ',')
		h.later = true
	}
	p.useHeader(h)
	return p.takeRow(l)
}

func (p *parser) takeRow(l line) int {
	h := p.csv
	if h == nil {
		return 0
	}
	text, last, used := p.joinRow(l)
	cells := splitRow(text, h.separator)
	if cells == nil {
		// A row with a bad cell still has the right length, and some number.
		if cells = splitFields(text, h.separator); len(cells) != h.width() || len(cells) == 1 || !slices.ContainsFunc(cells, isValue) {
			return p.takeBrokenRow(l)
		}
	}
	if next, _ := p.peek(used); len(cells) < h.width() && strings.Contains(next.text, ":") {
		if arrays := splitRow(next.text, h.separator); len(cells)+len(arrays) == h.width() { // HPX gives arrays a row of their own
			cells, last, used = append(cells, arrays...), next, used+1
		}
	}
	for len(cells) > h.width() && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) != h.width() {
		if strings.Trim(text, separators) != "" {
			p.report(l.number, Skipped, "the row has %d values, and its header %d", len(cells), h.width())
		}
		return used
	}
	p.reportJoin(l, used)
	p.addRow(cells, l.number, last.open)
	return used
}

// takeBrokenRow reports a line that is mostly digits, yet no row.
func (p *parser) takeBrokenRow(l line) int {
	if strings.Trim(l.text, "0123456789+-.:eE"+separators) != "" || !strings.ContainsAny(l.text, "0123456789") {
		return 0
	}
	p.report(l.number, Skipped, "it is not a whole row of %d values; it may be cut short", p.csv.width())
	return 1
}

// joinRow rejoins a row only where it is as wide as the pieces of a wrapped header.
func (p *parser) joinRow(first line) (text string, last line, used int) {
	h := p.csv
	text, last = first.text, first
	for used = 1; h.wrapWidth > 0 && last.width == h.wrapWidth && used < maxCSVPieces; used++ {
		next, _ := p.peek(used)
		if next.text == "" || strings.Trim(text+next.text, "0123456789+-.:e,") != "" || strings.Count(text+next.text, ",") >= h.width() {
			break
		}
		text, last = text+next.text, next
	}
	return text, last, used
}

func (p *parser) addRow(cells []string, number int, open bool) {
	h := p.csv
	h.rows++
	p.cells += len(cells)
	var figures []Figure
	var uptime time.Duration
	for i, f := range h.columns {
		if cells[i] == "" {
			continue
		}
		if err := f.setValue(cells[i]); err != nil {
			p.report(number, Skipped, "column %d: %v", i+1, err)
			continue
		}
		if mayBeGrouped(cells[i], h.separator) {
			f.Doubtful = true
			p.report(number, Doubtful, "column %d: the point in %s is read as a decimal point, but may group thousands", i+1, cells[i])
		}
		if f.Line = number; open && i == len(cells)-1 {
			p.doubtEnd(&f)
		} else if strings.HasSuffix(f.Name, "}/uptime") && strings.HasPrefix(f.Name, "/runtime{") && !f.Reset {
			uptime, _ = duration(f.Value)
		}
		figures = append(figures, f)
	}
	if cell := cells[len(cells)-1]; h.later && cell != "" {
		for record := range strings.SplitSeq(cell, laterSeparator) {
			f, err := parseNormal(record)
			if err != nil {
				p.report(number, Skipped, "column %q: %v", laterColumn, err)
				continue
			}
			f.Name, f.Unit, f.Line = p.keep(f.Name), p.keep(f.Unit), number
			figures = append(figures, f)
		}
	}
	if len(figures) == 0 {
		return
	}
	for i := range figures {
		figures[i].Sequence, figures[i].Time = h.rows, max(figures[i].Time, uptime)
	}
	if h.named() {
		p.addReading(h.format, !h.begun, figures...)
	} else {
		if !h.begun {
			p.labelled = append(p.labelled, Run{Format: CSVShort})
		}
		run := &p.labelled[len(p.labelled)-1]
		run.Readings, p.caption = append(run.Readings, Reading{text.Printable(p.caption), figures}), ""
	}
	p.csv, h.begun = h, true
}

func (h *csvHeader) named() bool {
	return h.later || slices.ContainsFunc(h.columns, func(f Figure) bool { return f.Name != "" })
}

// settleLabelledRuns keeps the runs without names unless the log has better
// ones, since nothing tells csv-short from numbers that the program printed.
func (p *parser) settleLabelledRuns() {
	wide := func(r Run) bool { return len(r.Readings[0].Figures) > 1 }
	anyNamed, anyWide := len(p.Runs) > 0, slices.ContainsFunc(p.labelled, wide)
	for _, r := range p.labelled {
		if !anyNamed && wide(r) == anyWide {
			p.Runs = append(p.Runs, r)
		} else if wide(r) {
			p.report(r.Readings[0].Figures[0].Line, Skipped, "these numbers have no counter's name, and are taken for the program's own output")
		}
	}
}
