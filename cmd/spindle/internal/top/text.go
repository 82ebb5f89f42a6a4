package top

import (
	"fmt"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// A look is how text is drawn. The first six are the parts of a bar, in the order of [row.times].
type look int

const (
	ordinary look = iota + 6
	heading
	warning
)

// marks tell the parts of a bar apart without colour.
const marks = "#+LB.?"

type span struct {
	text string
	look look
}

type line []span

func styled(l look, format string, values ...any) line {
	return line{{fmt.Sprintf(format, values...), l}}
}

func pad(s string, width int) string {
	if s = text.Printable(s); text.Width(s) > width {
		s = text.Fit(s, width-1) + "~"
	}
	return s + strings.Repeat(" ", max(width-text.Width(s), 0))
}
