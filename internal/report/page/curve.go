package page

import (
	"fmt"
	"math"
	"strconv"

	"github.com/spindle/spindle/counters/explain"
)

// A curve is the speed-up by workers. Both axes are logarithmic, so that a
// laptop's runs and the bound for 64 workers fit in one picture. Places are
// fractions of the chart, from its top left.
type curve struct {
	XTicks, YTicks []tick
	Lines          []line
	Marks          []mark
}

type tick struct {
	At    float64
	Label string
}

type point struct{ X, Y float64 }

type line struct {
	Class, Label string
	Segments     [][2]point
}

// A mark is a measured point, with the range of its repeats.
type mark struct {
	point
	Low, High float64
	Label     string
}

// An axis runs over whole powers of its base.
type axis struct{ base, low, high float64 }

func newAxis(base, least, most float64) axis {
	const slack = 1e-9 // an exact power must not round away from itself
	low := math.Floor(math.Log(least)/math.Log(base) + slack)
	return axis{base, low, max(low+1, math.Ceil(math.Log(most)/math.Log(base)-slack))}
}

func (a axis) place(value float64) float64 {
	return (math.Log(value)/math.Log(a.base) - a.low) / (a.high - a.low)
}

func (a axis) ticks(most int, label func(float64) string) (ticks []tick) {
	step := math.Ceil((a.high - a.low) / float64(most-1))
	for power := a.low; power <= a.high; power += step {
		ticks = append(ticks, tick{(power - a.low) / (a.high - a.low), label(math.Pow(a.base, power))})
	}
	return ticks
}

// newCurve returns nil if there is neither a second run nor a bound.
func newCurve(report *explain.Report) *curve {
	runs, bound := report.Runs, report.Bound
	if len(runs) == 1 && bound == nil {
		return nil
	}
	workers := float64(runs[len(runs)-1].Workers)
	if bound != nil { // go on to where it levels off
		workers = max(workers, min(64, max(8, 2*withoutLock(bound, 64))))
	}
	if len(runs) == 1 {
		runs = nil
	}
	x := newAxis(2, 1, workers)
	workers = math.Pow(2, x.high)
	least, most := 1.0, workers
	for _, run := range runs {
		least, most = min(least, run.SpeedUp*run.Wall/run.WallMax), max(most, run.SpeedUp*run.Wall/run.WallMin)
	}
	// A point a little beyond the ticks fits in the margin, and is not worth a whole octave.
	y := newAxis(2, max(min(1, least*1.03), 0x1p-20), min(max(workers, most/1.03), 0x1p30))
	at := func(workers, speedUp float64) point { return point{x.place(workers), 1 - y.place(speedUp)} }

	c := &curve{XTicks: x.ticks(8, number), YTicks: y.ticks(8, func(v float64) string { return number(v) + "×" })}
	for i := range c.YTicks {
		c.YTicks[i].At = 1 - c.YTicks[i].At
	}
	c.add("ideal", "ideal", at(1, 1), at(workers, workers))
	if bound != nil {
		with, without := bound.SpeedUp(int(workers)), withoutLock(bound, int(workers))
		if without > with {
			c.add("unlocked", fmt.Sprintf("bound without the lock %q", bound.Lock), at(1, 1), at(without, without), at(workers, without))
		}
		c.add("bound", "bound", at(1, 1), at(with, with), at(workers, with))
	}
	var measured []point
	for _, run := range runs {
		n := float64(run.Workers)
		measured = append(measured, at(n, run.SpeedUp))
		c.Marks = append(c.Marks, mark{
			point: at(n, run.SpeedUp), Low: at(n, run.SpeedUp*run.Wall/run.WallMax).Y, High: at(n, run.SpeedUp*run.Wall/run.WallMin).Y,
			Label: fmt.Sprintf("%s: %.2f×", run.Width(), run.SpeedUp),
		})
	}
	c.add("measured", "measured", measured...)
	return c
}

// withoutLock promises no gain unless the span, the next limit, was measured.
func withoutLock(bound *explain.Bound, workers int) float64 {
	if bound.Span == 0 {
		return bound.SpeedUp(workers)
	}
	return bound.SpeedUpWithoutLock(workers)
}

// add draws in segments, because a polyline cannot be placed in percent.
func (c *curve) add(class, label string, points ...point) {
	if len(points) == 0 {
		return
	}
	l := line{Class: class, Label: label}
	for i, end := range points[1:] {
		l.Segments = append(l.Segments, [2]point{points[i], end})
	}
	c.Lines = append(c.Lines, l)
}

func number(value float64) string {
	if value < 1 {
		return strconv.FormatFloat(value, 'g', 2, 64)
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}
