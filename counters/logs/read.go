package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// maxProblems is for each kind, so that repairs never crowd out losses.
const maxProblems = 1000

// ErrNoCounters means that a text gave no figure.
var ErrNoCounters = errors.New("found no counters")

// Read reads a log in any [Format], or the output of an HPX program. It detects
// the format of each run, passes over the program's other output, and undoes
// what mail and terminals do to text. Whatever looks like counters and cannot
// be read, and whatever had to be guessed, is among the log's problems.
//
// The error is that of r, or wraps [ErrTooLarge] or [ErrNoCounters]. With the
// last of these the log is returned too, for its problems.
func Read(r io.Reader) (*Log, error) {
	content, err := readText(r)
	if err != nil {
		return nil, err
	}
	p := &parser{lines: lines{rest: content}, reported: map[ProblemKind]int{}, names: map[string]string{}, wraps: map[int]bool{}}
	for l := p.peek(0); l.number > 0; l = p.peek(0) {
		if len(l.text) > maxLineBytes {
			return nil, fmt.Errorf("%w: line %d is longer than %d MiB", ErrTooLarge, l.number, maxLineBytes>>20)
		}
		used := p.take(l)
		if p.ahead = p.ahead[used:]; p.cells > maxCells {
			return nil, fmt.Errorf("%w: at line %d it passes %d cells; give a part of it", ErrTooLarge, l.number, maxCells)
		}
	}
	p.settleLabelledRuns()
	slices.SortStableFunc(p.Problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	switch {
	case len(p.Runs) > 0:
		return &p.Log, nil
	case len(p.Problems) > 0:
		return &p.Log, fmt.Errorf("%w; %s", ErrNoCounters, p.Problems[0])
	}
	return &p.Log, fmt.Errorf("%w in %d lines; a program prints them when run with --print-counters", ErrNoCounters, p.count)
}

// A parser has a take method for each kind of line. Each returns how many lines
// it used, or 0 if the line is not of its kind.
type parser struct {
	lines
	Log
	reported map[ProblemKind]int
	names    map[string]string // so that a name is stored once, and holds on to no line
	cells    int               // read from CSV and tables
	caption  string            // the last line of other text since the last figure

	wraps  map[int]bool // the widths at which records were broken
	widest int          // of the lines that held a record

	grouping
	labelled []labelledRun // of csv-short, which may yet prove to be other output
	csv      *csvHeader    // of the rows that may follow
	table    *tableState   // nil outside a table
	inHDR    bool          // after the header of an interval log
}

func (p *parser) take(l line) int {
	if l.text == "" {
		if p.table != nil {
			p.table.columns = nil
		}
		return 1
	}
	for _, take := range [...]func(*parser, line) int{
		(*parser).takeJSON, (*parser).takeHDR, (*parser).takeTable, (*parser).takeNormal, (*parser).takeRow, (*parser).takeHeader,
	} {
		if used := take(p, l); used > 0 {
			return used
		}
	}
	switch {
	case l.text == "invalid":
		p.report(l.number, Skipped, `HPX printed "invalid": it failed to read a counter, and does not say which`)
	case strings.Count(l.text, "\x00") > len(l.text)/4:
		p.report(l.number, Skipped, "it is binary, or UTF-16 without a byte order mark; save the log as UTF-8")
	case strings.Contains(l.text, "#*"): // a pattern, from a command line or from --list-counters
		p.caption = l.text
	case strings.Contains(l.text, ",[s],") || nameStart(l.text) == 0:
		p.report(l.number, Skipped, "%v", errNoRecord)
	case nameStart(l.text) > 0 && !strings.Contains(l.text, "print-counter"):
		p.report(l.number, Skipped, "it names a counter, but no figure can be read from it")
	default:
		p.caption = l.text
	}
	return 1
}

func (p *parser) report(number int, kind ProblemKind, format string, args ...any) {
	switch p.reported[kind]++; {
	case p.reported[kind] <= maxProblems:
		p.Problems = append(p.Problems, Problem{number, kind, text.Printable(fmt.Sprintf(format, args...))})
	case p.reported[kind] == maxProblems+1:
		p.Problems = append(p.Problems, Problem{number, kind, fmt.Sprintf("over %d problems are of the kind %q; from here on they are not listed", maxProblems, kind)})
	}
}

func (p *parser) reportJoin(first line, used int) {
	if used > 1 {
		p.report(first.number, Repaired, "it was wrapped, and is rejoined with what follows up to line %d", first.number+used-1)
	}
}

// doubtEnd marks the last figure of a text that ends within a line.
func (p *parser) doubtEnd(f *Figure) {
	f.Doubtful = true
	p.report(f.Line, Doubtful, "the text ends without a line end, so the last value may be cut short")
}

// keepFigure returns a figure that holds on to no line, in the unit of its type.
func (p *parser) keepFigure(f Figure) Figure {
	f.Name, f.Unit, f.Label = p.keep(f.Name), p.keep(f.Unit), p.keep(f.Label)
	f.convert()
	return f
}

// keep returns text as a figure holds it.
func (p *parser) keep(content string) string {
	kept, known := p.names[content]
	if !known {
		content = strings.Clone(content)
		kept = restoreSigns(text.Printable(content))
		p.names[content] = kept
	}
	return kept
}
