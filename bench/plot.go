package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
)

// plotted names the cases that get a panel of times, and what a time is for.
var plotted = []struct{ name, unit string }{
	{"tree", "task"}, {"nqueens", "task"}, {"skynet", "task"},
	{"flat/task", "task"}, {"flat/outside", "task"}, {"chain", "task"},
	{"fib", "fork"}, {"roundtrip/back-to-back", "trip"}, {"roundtrip/rested", "trip"},
}

const (
	plotWidth   = 1020.0
	plotMargin  = 20.0
	panelsInRow = 3
	lineHeight  = 17.0

	headingStyle = `font-size="15" font-weight="bold"`
	captionStyle = `fill="` + faintInk + `"`

	spindleColour = "#d55e00"
)

// colours are from Okabe and Ito's palette, which the colour-blind can tell apart. Variants share one.
var colours = map[string]string{
	spindleName: spindleColour, "rayon": "#0072b2", "tbb": "#009e73", "taskflow": "#cc79a7",
	"openmp": "#e69f00", "hpx": "#56b4e9", goroutinesName: ink,
}

func colourOf(name string) string {
	family, _, _ := strings.Cut(name, "-")
	return cmp.Or(colours[family], "#8c959f")
}

func writePlot(path string, rec *record) error {
	c := &canvas{}
	bottom := drawEfficiency(c, rec.family(grainName), drawTimes(c, rec, plotMargin))
	if bottom == plotMargin {
		return errors.New("-plot: nothing to draw; it needs grain, or a workload such as tree, on 1 or 2 workers")
	}
	c.text(point{plotMargin, bottom + 8}, captionStyle, rec.Machine.String())
	return os.WriteFile(path, []byte(c.document("Spindle beside its peers", plotWidth, bottom+8+plotMargin)), 0o666)
}

// A timing is a contender's line in a panel: its time for a task on one worker and on two, or NaN.
type timing struct {
	name     string
	one, two float64
}

func (t timing) drawn() []float64 {
	return slices.DeleteFunc([]float64{t.one, t.two}, func(ns float64) bool { return !(ns > 0) || math.IsInf(ns, 0) })
}

// timings come fastest first.
func timings(r *result) []timing {
	var lines []timing
	for _, who := range contenders {
		t := timing{who.name, r.find(who.name, 1).nanosecondsPerTask(), math.NaN()}
		if !who.oneWorker {
			t.two = r.find(who.name, 2).nanosecondsPerTask()
		}
		if len(t.drawn()) > 0 {
			lines = append(lines, t)
		}
	}
	slices.SortStableFunc(lines, func(a, b timing) int { return cmp.Compare(slices.Min(a.drawn()), slices.Min(b.drawn())) })
	return lines
}

// drawTimes and the functions like it return where the next thing may begin.
func drawTimes(c *canvas, rec *record, top float64) float64 {
	const width = (plotWidth - 2*plotMargin) / panelsInRow
	drawn, rowTop, bottom := 0, top, top+34
	for _, p := range plotted {
		at := slices.IndexFunc(rec.Cases, func(r *result) bool { return r.Name == p.name })
		if at < 0 || len(timings(rec.Cases[at])) == 0 {
			continue
		}
		if drawn%panelsInRow == 0 {
			rowTop = bottom
		}
		corner := point{plotMargin + width*float64(drawn%panelsInRow), rowTop}
		bottom = max(bottom, drawTimesPanel(c, p.name+", per "+p.unit, timings(rec.Cases[at]), corner, width))
		drawn++
	}
	if drawn == 0 {
		return top
	}
	c.text(point{plotMargin, top + 12}, headingStyle, "Wall time, on log scales: further left is faster")
	for i, fill := range []string{paper, ink} {
		x := plotWidth - 200 + 95*float64(i)
		c.dot(point{x, top + 8}, 4, ink, fill)
		c.text(point{x + 10, top + 12}, "", workerCount(i+1))
	}
	return bottom
}

func drawTimesPanel(c *canvas, title string, lines []timing, corner point, width float64) float64 {
	const labelWidth = 112
	var all []float64
	for _, t := range lines {
		all = append(all, t.drawn()...)
	}
	top := corner.y + 20
	bottom := top + lineHeight*float64(len(lines))
	axis := newLogAxis(slices.Min(all), slices.Max(all), corner.x+labelWidth+10, corner.x+width-24)
	c.text(point{corner.x, corner.y + 12}, `font-size="13" font-weight="bold"`, title)
	axis.draw(c, top, bottom)
	for i, t := range lines {
		y, colour, label := top+lineHeight*(float64(i)+0.5), colourOf(t.name), `text-anchor="end"`
		if colour == spindleColour {
			label += ` font-weight="bold" fill="` + colour + `"`
		}
		c.text(point{corner.x + labelWidth, y + 4}, label, t.name)
		times := t.drawn()
		c.line(`stroke="`+gridInk+`" stroke-dasharray="1 3"`, point{axis.left, y}, point{axis.x(times[0]), y})
		c.line(`stroke="`+colour+`" stroke-width="1.5"`, point{axis.x(slices.Min(times)), y}, point{axis.x(slices.Max(times)), y})
		if t.one > 0 {
			c.dot(point{axis.x(t.one), y}, 4.5, colour, paper)
		}
		if t.two > 0 {
			c.dot(point{axis.x(t.two), y}, 3, colour, colour)
		}
	}
	return bottom + 32
}

func drawEfficiency(c *canvas, sweep []*result, top float64) float64 {
	const width, height = 420, 250
	sweep = slices.DeleteFunc(slices.Clone(sweep), func(r *result) bool { return !(r.taskNanoseconds() > 0) })
	var names []string
	for _, who := range contenders {
		if who.role != reference && slices.ContainsFunc(sweep, func(r *result) bool {
			return r.efficiency(who.name, 1) > 0 || r.efficiency(who.name, 2) > 0
		}) {
			names = append(names, who.name)
		}
	}
	if len(names) == 0 {
		return top
	}
	c.text(point{plotMargin, top + 16}, headingStyle, "Efficiency against the length of a task: higher is better")
	top += 56
	for i := range 2 {
		left := plotMargin + width*float64(i)
		axis := newLogAxis(sweep[0].taskNanoseconds(), sweep[len(sweep)-1].taskNanoseconds(), left+40, left+width-30)
		c.text(point{left, top - 12}, `font-size="13" font-weight="bold"`, workerCount(i+1))
		drawEfficiencyPanel(c, sweep, names, i+1, axis, top, height)
	}
	for i, name := range names {
		at := point{plotMargin + 2*width, top + 6 + lineHeight*float64(i)}
		c.line(strokeOf(name), at, point{at.x + 26, at.y})
		c.text(point{at.x + 32, at.y + 4}, "", name)
	}
	return top + height + 32
}

func drawEfficiencyPanel(c *canvas, sweep []*result, names []string, workers int, axis logAxis, top, height float64) {
	const ceiling = 110 // noise can lift a point over 100%
	y := func(percent float64) float64 { return top + height*(1-min(percent, ceiling)/ceiling) }
	axis.draw(c, top, top+height)
	for _, percent := range append([]float64{0, 100}, efficiencyMarks...) {
		c.line(`stroke="`+gridInk+`"`, point{axis.left, y(percent)}, point{axis.right, y(percent)})
		c.text(point{axis.left - 6, y(percent) + 3}, `text-anchor="end" font-size="10" `+captionStyle, fmt.Sprint(percent, "%"))
	}
	for _, name := range slices.Backward(names) { // Spindle's line goes on top
		var points []point
		for _, r := range sweep {
			if percent := r.efficiency(name, workers); percent > 0 {
				points = append(points, point{axis.x(r.taskNanoseconds()), y(percent)})
			}
		}
		c.line(strokeOf(name), points...)
		if len(points) == 1 {
			c.dot(points[0], 2, colourOf(name), colourOf(name))
		}
	}
}

// dashes tell apart the contenders that share a colour.
var dashes = map[string]string{
	"rayon-nested": "6 3", "tbb-nested": "6 3", "taskflow-nested": "6 3", "conc": "6 3", "ants": "2 2", "pond": "8 2 2 2",
}

func strokeOf(name string) string {
	width := 1.5
	if colourOf(name) == spindleColour {
		width = 3.5
	}
	return fmt.Sprintf(`stroke="%s" stroke-width="%v" stroke-linejoin="round" stroke-dasharray="%s"`,
		colourOf(name), width, cmp.Or(dashes[name], "none"))
}
