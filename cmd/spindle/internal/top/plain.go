package top

import (
	"io"
	"strings"
)

// The size of a plain frame. Its height gives each of 256 workers a line.
const plainWidth, plainHeight = 100, 400

// Plain returns a frame as text.
func Plain(s State) string { return plain(frame(s, plainWidth, plainHeight)) }

func plain(lines []line) string {
	var out strings.Builder
	for _, l := range lines {
		var joined strings.Builder
		for _, s := range l {
			joined.WriteString(s.text)
		}
		out.WriteString(strings.TrimRight(joined.String(), " ") + "\n")
	}
	return out.String()
}

// Print writes a frame for each new sample or trouble, until the states end. If limit
// is not 0, it returns [ErrQuit] after that many.
func Print(to io.Writer, states <-chan State, limit int) error {
	var shown State
	for s := range states {
		if s.Interval == shown.Interval && s.Problem == shown.Problem && (s.Silence == 0 || shown.Silence > 0) {
			continue
		}
		if _, err := io.WriteString(to, Plain(s)+"\n"); err != nil {
			return err
		}
		shown = s
		if limit--; limit == 0 {
			return ErrQuit
		}
	}
	return nil
}
