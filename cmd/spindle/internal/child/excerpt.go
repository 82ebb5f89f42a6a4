package child

import "strings"

const (
	headBytes = 2 << 10
	tailBytes = 2 << 10
)

// An Excerpt is a writer that keeps the beginning of the output, where a panic
// has its message, and the end, where an error does.
type Excerpt struct {
	head, tail []byte
	gap        bool
}

// Write never fails.
func (e *Excerpt) Write(p []byte) (int, error) {
	room := min(len(p), headBytes-len(e.head))
	e.head, e.tail = append(e.head, p[:room]...), append(e.tail, p[room:]...)
	if excess := len(e.tail) - tailBytes; excess > 0 {
		e.tail, e.gap = e.tail[:copy(e.tail, e.tail[excess:])], true
	}
	return len(p), nil
}

// Lines returns what was kept, with a line "[...]" for what was not.
func (e *Excerpt) Lines() (lines []string) {
	gap := ""
	if e.gap {
		gap = "\n[...]\n"
	}
	for line := range strings.Lines(string(e.head) + gap + string(e.tail)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}
