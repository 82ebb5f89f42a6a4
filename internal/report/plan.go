package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A Plan says what to print, when, where and how. The zero value prints nothing.
type Plan struct {
	Standard bool // the report of Snapshot.WriteTo
	Patterns []Pattern
	ResetAll bool

	Interval   time.Duration // or 0
	AtStartup  bool
	NoShutdown bool

	Destination string // a file's path, one of the constants, or "" for Stdout
	Locally     bool   // the locality's number is added to a file's name

	Format   logs.Format
	NoHeader bool
	Types    bool // each line of the normal format ends in HPX's kind of counter
}

// The destinations that are no files.
const (
	Stdout  = "cout"
	Stderr  = "cerr"
	Nowhere = "none"
)

// A Pattern is a request, with the flag or the variable that made it.
type Pattern struct {
	counters.Request
	Source string
}

// A Source takes snapshots.
type Source func() *counters.Snapshot

// Wanted reports whether any counter was asked for.
func (p Plan) Wanted() bool { return p.Standard || len(p.Patterns) > 0 }

// Check returns an error for the first bad name. One that may appear later, as a
// lock's may, is no bad name, nor is a counter that is unavailable here.
func (p Plan) Check(source Source) error {
	for _, pattern := range p.Patterns {
		reader, err := counters.NewReader(source, pattern.Request)
		if err != nil {
			return fmt.Errorf("%s: %w", pattern.Source, err)
		}
		reader.Close()
	}
	return nil
}

func (p Plan) requests() []counters.Request {
	var requests []counters.Request
	if p.Standard {
		requests = append(requests, counters.Request{Report: true, Overview: p.Format == logs.Table, Reset: p.ResetAll})
	}
	for _, pattern := range p.Patterns {
		pattern.Reset = pattern.Reset || p.ResetAll
		requests = append(requests, pattern.Request)
	}
	return requests
}

func (p Plan) hasHeader() bool {
	return (p.Format == logs.CSV || p.Format == logs.CSVShort) && !p.NoHeader
}

// mayGrow reports whether a later snapshot may have counters that s lacks.
func (p Plan) mayGrow(s *counters.Snapshot) bool {
	inJob := len(reading.Open(s).Others) > 0 // a locality may be late
	return p.Standard || inJob || slices.ContainsFunc(p.Patterns, func(pattern Pattern) bool {
		return pattern.wildBeyondInstance() || pattern.unmatched(s)
	})
}

// wildBeyondInstance ignores a * between innermost braces, since a runtime's workers are all there from the start.
func (p Pattern) wildBeyondInstance() bool {
	for i, piece := range strings.Split(p.Pattern, "{") {
		if _, rest, closed := strings.Cut(piece, "}"); closed && i > 0 {
			piece = rest
		}
		if strings.Contains(piece, "*") {
			return true
		}
	}
	return false
}

func (p Pattern) unmatched(s *counters.Snapshot) bool {
	samples, err := s.Select(p.Pattern)
	return err == nil && len(samples) == 0
}

// missing says which patterns name something that has never appeared.
func (p Plan) missing(s *counters.Snapshot) error {
	var reasons []error
	for _, pattern := range p.Patterns {
		if strings.HasSuffix(pattern.Pattern, "@*") || !pattern.unmatched(s) { // "all that there are" is no mistake
			continue
		}
		if _, err := s.Value(pattern.Pattern); err != nil { // unlike Select, it gives the nearest
			reasons = append(reasons, fmt.Errorf("%s: %w", pattern.Source, err))
		}
	}
	return errors.Join(reasons...)
}
