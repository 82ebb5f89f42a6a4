// Package page writes a report as one HTML page that needs no script and no
// network.
//
// The charts are SVG without a viewBox, placed in percent, so that they follow
// the width of the screen while their text keeps its size.
package page

import (
	_ "embed" // for the template
	"fmt"
	"html/template"
	"io"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/text"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
)

// Content is what a page shows. Any of its text may be hostile.
type Content struct {
	Title    string
	Report   *explain.Report
	Inputs   []explain.Input // those that the report was made from
	Failures []string        // why runs are missing
}

// Patterns returns the counters that a page shows beyond [explain.Patterns].
func Patterns() []string {
	return []string{
		taskTime, overheadTime, "/threads/time/overhead/*",
		"/threads{locality#*/total/total}/time/histogram", waitHistogram + "@*",
	}
}

// view is what the template sees. A part without figures is nil.
type view struct {
	Content
	Style      template.CSS
	Widest     *explain.Run
	Curve      *curve
	Splits     *stack
	Workers    *stack
	Histograms []histogram
}

// Write writes the page.
func Write(w io.Writer, content Content) error {
	numbers := message.NewPrinter(language.English)
	page, err := template.New("page").Funcs(template.FuncMap{
		"text":     text.Printable,
		"duration": text.Duration,
		"percent":  text.Percent,
		"spread":   Spread,
		"share":    share,
		"whole":    func(n int64) string { return numbers.Sprint(n) },
		"at":       func(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) },
	}).Parse(markup)
	if err != nil {
		return err
	}
	v := view{Content: content, Style: template.CSS(style)}
	if runs := content.Report.Runs; len(runs) > 0 {
		v.Widest = &runs[len(runs)-1]
		samples := content.Inputs[v.Widest.Input].Samples
		v.Curve, v.Splits = newCurve(content.Report), splitStack(runs)
		v.Workers, v.Histograms = workerStack(samples, v.Widest.Wall), histograms(samples, v.Widest.Locks)
	}
	return page.Execute(w, v)
}

// Spread returns the range of the repeats' wall times as a share of the median.
// One repeat has no spread to speak of, so that gives a dash and not 0%.
func Spread(run explain.Run) string {
	if run.Repeats < 2 {
		return "-"
	}
	return text.Percent(share(run.WallMax-run.WallMin, run.Wall))
}

func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}
