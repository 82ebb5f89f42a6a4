package top

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/spindle/spindle/internal/text"
)

// A look is how text is drawn. The first five are the parts of a bar, in the order of [row.times].
type look int

const (
	ordinary look = iota + 5
	heading
	warning
)

// marks tell the parts of a bar apart without colour.
const marks = "#+L.?"

type span struct {
	text string
	look look
}

type line []span

func styled(l look, format string, values ...any) line {
	return line{{fmt.Sprintf(format, values...), l}}
}

func clip(s string, width int) string {
	for clusters := uniseg.NewGraphemes(s); clusters.Next(); {
		if width -= clusters.Width(); width < 0 {
			end, _ := clusters.Positions()
			return s[:end]
		}
	}
	return s
}

func pad(s string, width int) string {
	if s = text.Printable(s); uniseg.StringWidth(s) > width {
		s = clip(s, width-1) + "~"
	}
	return s + strings.Repeat(" ", max(width-uniseg.StringWidth(s), 0))
}
