package counters

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/measure/reading"
)

// everyLocality stands for locality#*, in place of a number.
const everyLocality = -1

func localityName(number int) string { return "locality#" + strconv.Itoa(number) }

// evaluate answers the query in each locality that it names.
func (q *query) evaluate(v view, d depth) (outcome, error) {
	here, wanted := v.process, q.instance.locality
	switch {
	case wanted == here.Locality, wanted == everyLocality && len(here.Others) == 0:
		return q.evaluateIn(here, d)
	case wanted == everyLocality:
		return q.evaluateInAll(here, d)
	case wanted >= max(here.Localities, 1) && hasSpan(here):
		return outcome{}, noSuchLocality(here)
	}
	there := here.Of(wanted)
	if there == nil {
		there = &reading.Process{Locality: wanted, Absent: "the snapshot is of " + localityName(here.Locality) + " alone; cluster.Counters gathers all"}
	}
	found, err := q.evaluateIn(there, d)
	found.stamp(here)
	return found, err
}

func noSuchLocality(here *reading.Process) error {
	if here.Localities > 1 {
		return fmt.Errorf("there is no such locality; the last is %s", localityName(here.Localities-1))
	}
	return fmt.Errorf("there is no such locality; this process is %s", localityName(here.Locality))
}

// evaluateInAll refuses a name only if every locality that was read does, since
// they may differ in their pools, workers and users' counters.
func (q *query) evaluateInAll(here *reading.Process, d depth) (outcome, error) {
	all := outcome{terms: q.gathered[:0]}
	var refusal error
	known := false
	for _, p := range here.Each() {
		if p.Absent != "" {
			continue
		}
		found, err := q.copyFor(p.Locality).evaluateIn(p, d)
		refusal, known = cmp.Or(refusal, err), known || err == nil
		all.terms, all.absent = append(all.terms, found.terms...), cmp.Or(all.absent, found.absent)
		if all.unmatched == nil {
			all.unmatched = found.unmatched
		}
	}
	if !known && refusal != nil {
		return outcome{}, refusal
	}
	if q.gathered = all.terms; len(all.terms) > 0 {
		all.unmatched = nil
		if q.wildType {
			all.absent = nil
		}
	}
	all.absent = cmp.Or(unread(here.Others...), all.absent)
	all.stamp(here)
	return all, nil
}

// copyFor returns the query with a memory of its own for one locality.
func (q *query) copyFor(locality int) *query {
	for len(q.copies) <= locality {
		q.copies = append(q.copies, &query{pattern: q.pattern})
	}
	return q.copies[locality]
}

// stamp gives all figures the time of the locality that gathered them, since
// the others' clocks cannot be compared with it.
func (o *outcome) stamp(here *reading.Process) {
	for i := range o.terms {
		o.terms[i].Time = timestamp(here)
	}
}

// unread returns why some of the localities have no figures, or nil if all have.
func unread(localities ...*reading.Process) error {
	const mostNamed = 4
	var reasons []string
	count := 0
	for _, p := range localities {
		if p.Absent == "" {
			continue
		}
		if count++; count <= mostNamed {
			reasons = append(reasons, localityName(p.Locality)+" was not read: "+p.Absent)
		}
	}
	if count == 0 {
		return nil
	}
	if count > mostNamed {
		reasons = append(reasons, fmt.Sprint("nor were ", count-mostNamed, " more"))
	}
	return absence(strings.Join(reasons, "; "))
}

// othersBetween returns what the other localities did between two snapshots.
func othersBetween(last, first *reading.Process) (spans []*reading.Process) {
	for _, end := range last.Others {
		span, start := end, first.Of(end.Locality)
		lacking := func(reason string) { span = &reading.Process{Locality: end.Locality, Absent: reason} }
		switch {
		case end.Absent != "":
		case start == nil:
			lacking("only one of the two snapshots has it; take both with cluster.Counters")
		case start.Absent != "":
			lacking("at the start of the span, " + start.Absent)
		default:
			if span = between(end, start); !hasSpan(span) {
				lacking(string(errNoSpan))
			}
		}
		spans = append(spans, span)
	}
	return spans
}

// asBaseline returns the snapshot as the start of a reader's next interval. A
// locality that it lacks keeps its earlier baseline, so that no count is lost.
func (s *Snapshot) asBaseline(earlier *Snapshot) *Snapshot {
	now := s.open()
	if unread(now.Others...) == nil {
		return s
	}
	others := make([]*reading.Process, len(now.Others))
	for i, p := range now.Others {
		if others[i] = p; p.Absent == "" {
			continue
		}
		others[i] = &reading.Process{Locality: p.Locality} // before it began to count
		if earlier != nil {
			others[i] = cmp.Or(earlier.open().Of(p.Locality), others[i])
		}
	}
	return seal(now.With(others))
}
