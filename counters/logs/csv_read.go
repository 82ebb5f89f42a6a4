package logs

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// A csvHeader says what the rows below it hold.
type csvHeader struct {
	separator rune
	titles    []string // as they were written
	columns   []Figure // each with its Name or its Label
	names     int      // how many have a Name
	later     bool     // one more column follows
	prefix    int      // the bytes before each line, such as a time stamp
	wrapWidth int      // 0 unless the header was wrapped
	rows      int
	begun     bool // a row has given figures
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
	for i, cell := range cells {
		if !isValue(cell) && cell != "" && (cell != "invalid" || len(cells) == 1) && (i < len(cells)-1 || !isLater(cell)) {
			return nil
		}
	}
	return cells
}

func isValue(cell string) bool { return new(Figure).setValue(cell) == nil }

func isLater(cell string) bool { return nameStart(cell) == 0 && strings.Contains(cell, ",[s],") }

func newHeader(titles []string, separator rune) *csvHeader {
	for len(titles) > 1 && titles[len(titles)-1] == "" {
		titles = titles[:len(titles)-1]
	}
	h := &csvHeader{separator: separator, titles: titles}
	if h.later = len(titles) > 0 && titles[len(titles)-1] == laterColumn; h.later {
		titles = titles[:len(titles)-1]
	}
	for _, title := range titles {
		var column Figure
		if number, name, found := strings.Cut(title, ":"); found && isValue(number) && isName(name) {
			title, column.Reset = name, true
		}
		// Older HPX heads a column with the name as it was typed. If there are more localities, the rows are too long.
		if name := "/" + strings.Replace(strings.TrimPrefix(title, "/"), "{locality#*/", "{locality#0/", 1); isName(name) && (title[0] == '/' || nameStart(title) == 0) {
			column.Name = name
			h.names++
		} else if column.Label = title; strings.HasPrefix(title, "'") && inert(title[1:]) != title[1:] {
			column.Label = title[1:]
		}
		h.columns = append(h.columns, column)
	}
	return h
}

// takeHeader takes a line for a header if a row follows it, or if it has several names.
func (p *parser) takeHeader(l line) int {
	if splitRow(l.text, ',') != nil {
		return p.takeHeadless(l)
	}
	text, used, prefix := l.text, 1, max(nameStart(l.text), 0)
	if prefix > 0 && (strings.ContainsAny(strings.TrimRight(text[:prefix], " \t")+"x", ";\t") || text[prefix-1] == ',' || strings.Contains(text, "print-counter")) {
		prefix = 0 // it is a column
	}
	if nameStart(text) == 0 {
		text, used = p.joinHeader(l)
	}
	next := p.peek(used).text
	var h *csvHeader
	var cells []string
	for _, separator := range separators {
		if titles := splitFields(text[prefix:], separator); h == nil || len(titles) > len(h.titles) && h.names < len(h.columns) {
			h, cells = newHeader(titles, separator), splitRow(next[min(prefix, len(next)):], separator)
		}
	}
	for len(cells) > h.width() && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	switch old := p.csv; {
	case h.names > 1 && strings.Count(text, "#*") <= strings.Count(text, "locality#*"), (h.names > 0 || h.later) && cells != nil:
	case cells == nil || h.width() == 0 || h.width() == 1 && strings.ContainsAny(text, " {") || slices.Contains(h.titles, "") || splitRow(text, h.separator) != nil:
		return 0
	case old != nil && slices.Equal(old.titles, h.titles): // a further run
		h.columns = old.columns
	case old != nil && (h.width() == 1 || h.width() != len(cells) || old.rows == 0 || strings.Contains(text, ", ")):
		return 0 // other output between the rows
	case len(cells) > h.width():
		p.report(l.number, Doubtful, "%d labels stand over %d columns, as when HPX expands a wildcard, so the columns are only numbered", h.width(), len(cells))
		h.columns = numberedColumns(len(cells))
	}
	if h.prefix = prefix; used > 1 {
		h.wrapWidth = l.width
	}
	for i := range h.columns {
		h.columns[i] = p.keepFigure(h.columns[i])
	}
	p.reportJoin(l, used)
	p.csv = h
	return used
}

// joinHeader joins the pieces of a wrapped header, which end where a row begins.
func (p *parser) joinHeader(first line) (text string, used int) {
	const maxPieces = 256
	var joined strings.Builder
	for last := first; used < maxPieces && last.width > first.width/2; {
		joined.WriteString(last.text)
		used++
		next := p.peek(used)
		// A lone number below a full line is the end of a name, if a row follows.
		if cells := splitRow(next.text, ','); cells != nil && (len(cells) > 1 || last.width < first.width || !strings.Contains(joined.String(), ",")) {
			return joined.String(), used
		}
		if next.text == "" || holdsRecord(next.text) || next.text[0] == '/' && nameStart(next.text) == 0 && !strings.HasSuffix(last.text, ",") {
			break
		}
		if last = next; last.width <= first.width/2 && len(splitRow(p.peek(used+1).text, ',')) > 1 && isName(lastField(joined.String()+last.text)) {
			return joined.String() + last.text, used + 1
		}
	}
	return first.text, 1
}

func lastField(text string) string { return text[strings.LastIndexByte(text, ',')+1:] }

func numberedColumns(width int) []Figure {
	columns := make([]Figure, width)
	for i := range columns {
		columns[i].Label = "column " + strconv.Itoa(i+1)
	}
	return columns
}

func (p *parser) takeHeadless(l line) int {
	cells := splitRow(l.text, ',')
	if len(cells) < 2 || strings.Trim(l.text, ",") == "" {
		return 0
	}
	p.csv = &csvHeader{separator: ',', columns: numberedColumns(len(cells))}
	if p.csv.later = isLater(cells[len(cells)-1]); p.csv.later {
		p.csv.columns = p.csv.columns[:len(cells)-1]
	}
	return p.takeRow(l)
}

func (p *parser) takeRow(l line) int {
	h := p.csv
	if h == nil {
		return 0
	}
	// A row is rejoined only where it is as wide as the pieces of a wrapped header.
	text, used := l.text[min(h.prefix, len(l.text)):], 1
	for ; p.peek(used-1).width == h.wrapWidth && splitRow(p.peek(used).text+"0", ',') != nil && p.peek(used).text != "" &&
		strings.Count(text+p.peek(used).text, ",") < h.width(); used++ {
		text += p.peek(used).text
	}
	cells := splitRow(text, h.separator)
	if cells == nil { // a row with a bad cell still has the right length, and some number
		if cells = splitFields(text, h.separator); len(cells) != h.width() || len(cells) == 1 || !slices.ContainsFunc(cells, isValue) {
			if strings.Trim(text, "0123456789+-.:eE"+separators) != "" || !strings.ContainsAny(text, "0123456789") {
				return 0
			}
			cells = nil
		}
	}
	if next := p.peek(used).text; len(cells) < h.width() && strings.Contains(next, ":") {
		if arrays := splitRow(next, h.separator); len(cells)+len(arrays) == h.width() { // HPX gives arrays a row of their own
			cells, used = append(cells, arrays...), used+1
		}
	}
	for len(cells) > h.width() && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) == h.width() {
		p.reportJoin(l, used)
		p.addRow(cells, l.number, p.peek(used-1).open)
	} else if strings.Trim(text, separators) != "" {
		p.report(l.number, Skipped, "it is not a whole row of %d values", h.width())
	}
	return used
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
		if f.Doubtful = mayBeGrouped(cells[i], h.separator); f.Doubtful {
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
		for content := range strings.SplitSeq(cell, laterSeparator) {
			r := findRecord(content)
			if r.Line = number; r.err != nil {
				p.report(number, Skipped, "column %q: %v", laterColumn, r.err)
				continue
			}
			figures = append(figures, p.keepFigure(r.Figure))
		}
	}
	if len(figures) == 0 {
		return
	}
	for i := range figures {
		figures[i].Sequence, figures[i].Time = h.rows, max(figures[i].Time, uptime)
	}
	switch {
	case h.names == len(h.columns):
		p.addReading(CSV, !h.begun, figures...)
	case h.names > 0 || h.later:
		p.addReading(CSVShort, !h.begun, figures...)
	default:
		if !h.begun {
			p.labelled = append(p.labelled, labelledRun{Run{Format: CSVShort}, h.titles == nil})
		}
		run := &p.labelled[len(p.labelled)-1]
		run.Readings = append(run.Readings, Reading{p.keepCaption(), figures})
	}
	p.csv, h.begun = h, true
}

// A labelledRun has no counter's name.
type labelledRun struct {
	Run
	headless bool
}

// settleLabelledRuns keeps the runs without names unless the log has better
// ones, since nothing tells csv-short from numbers that the program printed.
func (p *parser) settleLabelledRuns() {
	wide := func(r labelledRun) bool { return len(r.Readings[0].Figures) > 1 }
	anyNamed, anyWide := len(p.Runs) > 0, slices.ContainsFunc(p.labelled, wide)
	for _, r := range p.labelled {
		if anyNamed || wide(r) != anyWide {
			continue
		}
		if p.Runs = append(p.Runs, r.Run); r.headless {
			p.report(r.Readings[0].Figures[0].Line, Doubtful, "these rows have no header, so the columns are only numbered")
		}
	}
}
