package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// A canvas collects SVG elements. It uses attributes only, since some pages strip style sheets.
type canvas struct{ strings.Builder }

type point struct{ x, y float64 }

// The picture brings its own paper, so that it reads the same on a light page and on a dark one.
const (
	paper    = "#fcfcfa"
	ink      = "#1f2328"
	faintInk = "#59636e"
	gridInk  = "#dcdfe3"
)

func (c *canvas) text(at point, attributes, text string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", at.x, at.y, attributes, html.EscapeString(strings.ToValidUTF8(text, "")))
}

func (c *canvas) line(attributes string, points ...point) {
	c.WriteString(`<polyline fill="none" points="`)
	for _, p := range points {
		fmt.Fprintf(c, "%.1f,%.1f ", p.x, p.y)
	}
	fmt.Fprintf(c, `" %s/>`+"\n", attributes)
}

func (c *canvas) dot(at point, radius float64, outline, fill string) {
	fmt.Fprintf(c, `<circle cx="%.1f" cy="%.1f" r="%v" stroke="%s" stroke-width="1.5" fill="%s"/>`+"\n", at.x, at.y, radius, outline, fill)
}

func (c *canvas) document(title string, width, height float64) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]v" height="%[2]v" viewBox="0 0 %[1]v %[2]v" role="img" `+
		`font-family="Helvetica, Arial, sans-serif" font-size="12" fill="%[3]s">
<title>%[4]s</title>
<rect width="%[1]v" height="%[2]v" rx="8" fill="%[5]s"/>
%[6]s</svg>
`, width, height, ink, html.EscapeString(title), paper, c.String())
}

// A logAxis spreads whole powers of ten of nanoseconds from left to right.
type logAxis struct {
	lowest, highest float64 // the exponents
	left, right     float64
}

func newLogAxis(least, most, left, right float64) logAxis {
	lowest := math.Floor(math.Log10(least) + 1e-9)
	return logAxis{lowest, max(math.Ceil(math.Log10(most)-1e-9), lowest+1), left, right}
}

func (a logAxis) x(nanoseconds float64) float64 {
	return a.left + (a.right-a.left)*(math.Log10(nanoseconds)-a.lowest)/(a.highest-a.lowest)
}

func (a logAxis) draw(c *canvas, top, bottom float64) {
	for exponent := a.lowest; exponent <= a.highest; exponent++ {
		nanoseconds := math.Pow(10, exponent)
		x, label := a.x(nanoseconds), fmt.Sprint(nanoseconds, " ns")
		if exponent >= 6 {
			label = fmt.Sprint(nanoseconds/1e6, " ms")
		} else if exponent >= 3 {
			label = fmt.Sprint(nanoseconds/1e3, " µs")
		}
		c.line(`stroke="`+gridInk+`"`, point{x, top}, point{x, bottom})
		c.text(point{x, bottom + 13}, `text-anchor="middle" font-size="10" fill="`+faintInk+`"`, label)
	}
}
