package logs

import (
	"slices"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/text"
)

// HPX reads each counter separately, so the times of one reading differ.
const (
	usualSpread   = 5 * time.Millisecond
	spreadAtText  = 50 * time.Millisecond // with other text between them
	largestSpread = time.Second
)

// grouping is what divides figures into readings and runs.
type grouping struct {
	open   bool             // the last run may go on
	latest map[string]stamp // each name's last appearance in that run
}

type stamp struct {
	reading, sequence int
	time              time.Duration
	twice             bool
}

func (p *parser) run() *Run { return &p.Runs[len(p.Runs)-1] }

func (p *parser) reading() *Reading {
	readings := p.run().Readings
	return &readings[len(readings)-1]
}

func (p *parser) continues(format Format) bool { return p.open && p.run().Format == format }

// addReading adds figures to the last run, or to a new one.
func (p *parser) addReading(format Format, newRun bool, figures ...Figure) {
	if newRun || !p.continues(format) {
		p.Runs, p.open, p.latest = append(p.Runs, Run{Format: format}), true, map[string]stamp{}
	}
	p.run().Readings = append(p.run().Readings, Reading{p.keepCaption(), figures})
	p.csv = nil
}

// keepCaption hands the caption to one reading.
func (p *parser) keepCaption() (caption string) {
	caption, p.caption = strings.Clone(text.Printable(p.caption)), ""
	return caption
}

// addSnapshot adds a whole reading, which begins a run unless it follows the last one.
func (p *parser) addSnapshot(format Format, figures ...Figure) {
	newRun := true
	if p.continues(format) {
		last := p.reading().Figures[0]
		newRun = figures[0].Sequence <= last.Sequence || figures[0].Time < last.Time
	}
	p.addReading(format, newRun, figures...)
}

// addLine adds a figure of the normal format, which marks neither readings nor runs.
func (p *parser) addLine(f Figure) {
	if !p.continues(Normal) {
		p.addReading(Normal, true, f)
		p.note(f, false)
		return
	}
	last, seen := p.latest[f.Name]
	repeated := seen && last.reading == len(p.run().Readings)
	first := p.reading().Figures[0]
	after, interrupted := f.Time-first.Time, p.caption != ""
	if localityOf(f.Name) != localityOf(first.Name) && f.Sequence == first.Sequence {
		after = 0 // each locality has its own clock
	}
	twice := repeated && !last.twice && !interrupted && f.Sequence == last.sequence && f.Time == last.time
	switch {
	case twice: // one snapshot has the plain counters, then those that it resets
		f.Reset = true
		p.reading().Figures = append(p.reading().Figures, f)
	case seen && (f.Sequence <= last.sequence || f.Time < last.time), after < -largestSpread:
		p.beginWith(f, true)
	case repeated, f.Sequence > first.Sequence && after > usualSpread:
		p.beginWith(f, false)
	case !seen && (after > largestSpread || interrupted && after.Abs() > spreadAtText || f.Sequence < first.Sequence && after < -usualSpread):
		p.beginWith(f, true)
	default:
		p.reading().Figures, p.caption = append(p.reading().Figures, f), ""
	}
	p.note(f, twice)
}

func localityOf(name string) string {
	locality, _, _ := strings.Cut(cutName(name).instance, "/")
	return locality
}

// beginWith begins a reading. A new name shows no boundary, so those that came
// just before f and are nearer to it in time come along.
func (p *parser) beginWith(f Figure, newRun bool) {
	old := p.reading()
	from := len(old.Figures)
	for ; from > 1 && p.caption == ""; from-- {
		g := old.Figures[from-1]
		if g.Name == f.Name || g.Sequence != f.Sequence || 10*(g.Time-f.Time).Abs() >= (g.Time-old.Figures[0].Time).Abs() {
			break
		}
	}
	figures := append(slices.Clone(old.Figures[from:]), f)
	old.Figures = old.Figures[:from]
	p.addReading(Normal, newRun || Reading{Figures: figures}.Time() < old.Time(), figures...)
	for _, g := range figures {
		p.note(g, false)
	}
}

func (p *parser) note(f Figure, twice bool) {
	p.latest[f.Name] = stamp{len(p.run().Readings), f.Sequence, f.Time, twice}
}
