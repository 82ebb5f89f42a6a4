package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// say writes one line that is safe for a terminal.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, text.Printable(fmt.Sprintf(format, args...)))
}

// sayError is say for an error, which may have several lines.
func sayError(w io.Writer, err error) {
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(err.Error()), "\t", "    "), "\n")
	fmt.Fprintf(w, "spindle: %s\n", strings.Join(printableLines(lines), "\n"))
}

func printableLines(lines []string) (printable []string) {
	for _, line := range lines {
		printable = append(printable, text.Printable(line))
	}
	return printable
}

// withoutPath is for messages that name the file themselves.
func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
