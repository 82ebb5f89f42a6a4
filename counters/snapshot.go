package counters

import (
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/snapshot"
	"github.com/spindle/spindle/internal/text"
)

// A Snapshot holds every counter as it stood at one instant. It never changes,
// and any number of goroutines may use it. The zero value has no workers and
// no locks. One that package cluster has gathered holds an instant of each
// locality.
type Snapshot struct{ sealedReading }

type sealedReading = reading.Sealed

// Read returns a snapshot of the whole process: every lock, and every runtime,
// open or closed. A pool's name covers all the runtimes that have had it.
// Reading needs no free worker and changes no count.
func Read() *Snapshot { return seal(snapshot.ReadAll()) }

func seal(p *reading.Process) *Snapshot { return reading.Seal[Snapshot](p) }

func (s *Snapshot) open() *reading.Process { return reading.Open(&s.sealedReading) }

// Since returns what happened between two snapshots, whichever of them is the
// receiver. Instantaneous figures are those of the later one. If earlier is
// nil, or was taken before s began to count, the result is s.
//
// Otherwise both must count from the same instant, as two from [Read] or two
// from one runtime do. No other difference has a meaning, so all of its
// counters report [ErrUnavailable].
func (s *Snapshot) Since(earlier *Snapshot) *Snapshot {
	if earlier == nil {
		return s
	}
	last, first := s.open(), earlier.open()
	if last.To < first.To {
		last, first = first, last
	}
	span := between(last, first)
	if len(last.Others) > 0 && hasSpan(span) {
		span = span.With(othersBetween(last, first))
	}
	return seal(span)
}

// between is Since for one locality.
func between(last, first *reading.Process) *reading.Process {
	if last.To < first.To {
		last, first = first, last
	}
	switch {
	case !hasSpan(last) || !hasSpan(first):
		return spanless()
	case first.To <= last.From:
		return last
	case first.From != last.From || first.Origin != last.Origin || first.Locality != last.Locality:
		return spanless()
	}
	return last.Since(first)
}

// spanless returns a reading that ends before it begins, which marks it as
// having no figures.
func spanless() *reading.Process { return &reading.Process{From: 1} }

func hasSpan(p *reading.Process) bool { return p.From <= p.To }

// Value returns the figure of one counter. Where [Snapshot.Select] would give a
// total and then its parts, Value gives the total. It is an error for the name
// to select several counters even so, or none. So in a snapshot of several
// localities, name one, or add them up with /arithmetics/add@NAME.
func (s *Snapshot) Value(name string) (float64, error) {
	q, err := ask(Request{Pattern: name})
	if err != nil {
		return 0, err
	}
	found, err := q.evaluate(view{process: s.open()}, totalsOnly)
	switch {
	case err != nil:
		return 0, refuse(name, err)
	case found.absent != nil:
		return 0, refuse(name, found.absent)
	case len(found.terms) == 0:
		return 0, refuse(name, found.unmatched())
	case len(found.terms) > 1:
		return 0, fmt.Errorf("%s selects %d counters and Value returns one; name one, such as %s, or call Select",
			text.Quote(name), len(found.terms), found.terms[0].Name)
	}
	return found.terms[0].Value, nil
}

// Select returns the counters that the patterns name, in the order of the
// patterns, each counter once. A name after @ that no lock or task has selects
// nothing, and is no error: it may appear in a later snapshot.
//
// If a pattern is bad, Select returns no samples and an error that wraps
// [ErrUnknown]. If it names figures that were not measured, Select returns all
// the others and an error that wraps [ErrUnavailable]. A wildcard in the type
// leaves such figures out silently, unless nothing else is left. A
// /statistics counter is unavailable: it needs a [Reader].
func (s *Snapshot) Select(patterns ...string) ([]Sample, error) {
	questions := make([]question, len(patterns))
	for i, pattern := range patterns {
		var err error
		if questions[i], err = ask(Request{Pattern: pattern}); err != nil {
			return nil, err
		}
	}
	samples, errs := answer(nil, view{process: s.open()}, questions)
	if err := firstUnknown(errs); err != nil {
		return nil, err
	}
	return samples, errors.Join(errs...)
}
