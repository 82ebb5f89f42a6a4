package text

import "github.com/rivo/uniseg"

// Width returns how many columns text takes on a terminal.
func Width(text string) int { return uniseg.StringWidth(text) }

// Fit returns the longest start of text that takes at most so many columns. It
// never splits what a reader sees as one character.
func Fit(text string, columns int) string {
	for rest, state := text, -1; rest != ""; {
		end := len(text) - len(rest)
		var width int
		if _, rest, width, state = uniseg.FirstGraphemeClusterInString(rest, state); width > columns {
			return text[:end]
		}
		columns -= width
	}
	return text
}
