package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/spindle/spindle/counters"
)

// A Report is what to print at exit. The zero value is nothing.
type Report struct {
	standard bool // that of Snapshot.WriteTo
	patterns []pattern
}

type pattern struct {
	text   string
	source string // the flag or the variable that gave it
}

// Wanted reports whether there is anything to print.
func (r Report) Wanted() bool { return r.standard || len(r.patterns) > 0 }

// Check returns an error for the first bad name. A lock or a task name that s does
// not have yet is no bad name, nor is a counter that is unavailable here.
func (r Report) Check(s *counters.Snapshot) error {
	for _, p := range r.patterns {
		if _, err := s.Select(p.text); errors.Is(err, counters.ErrUnknown) {
			return fmt.Errorf("%s: %w", p.source, err)
		}
	}
	return nil
}

// Print writes the standard report, if that was asked for, and then the
// counters of the patterns. For a pattern that lacks some or all of its
// counters, it writes a line to notes that says why.
func (r Report) Print(out, notes io.Writer, s *counters.Snapshot) error {
	var lines, reasons bytes.Buffer
	if r.standard {
		if _, err := s.WriteTo(&lines); err != nil {
			return err
		}
	}
	texts := make([]string, len(r.patterns))
	for i, p := range r.patterns {
		texts[i] = p.text
		if reason := shortfall(s, p.text); reason != nil {
			fmt.Fprintf(&reasons, "%s: %v\n", p.source, reason)
		}
	}
	samples, err := s.Select(texts...)
	if errors.Is(err, counters.ErrUnknown) {
		return err
	}
	for _, sample := range samples {
		fmt.Fprintln(&lines, sample)
	}
	_, outErr := lines.WriteTo(out)
	_, notesErr := reasons.WriteTo(notes)
	if err := errors.Join(outErr, notesErr); err != nil {
		return fmt.Errorf("print the counters: %w", err)
	}
	return nil
}

// shortfall returns why a pattern gives less than it asks for, or nil.
func shortfall(s *counters.Snapshot, text string) error {
	samples, err := s.Select(text)
	if err == nil && len(samples) == 0 {
		_, err = s.Value(text) // unlike Select, it minds a missing name, and gives the nearest
	}
	return err
}
