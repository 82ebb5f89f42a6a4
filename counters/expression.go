package counters

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/measure/reading"
)

// The limits on a name.
const (
	// maxNameLength is in bytes. Escaping makes a lock's name at most four times
	// as long, so one of 16,000 bytes always fits.
	maxNameLength = 64 << 10
	maxNesting    = 8    // derived counters, one inside the other
	maxNames      = 1024 // that one name holds, at all depths
)

// An expression is a parsed name. It may remember things between evaluations,
// so one goroutine uses it at a time.
type expression interface {
	// evaluate returns the figures, or what is wrong with the name. They are good
	// until the next call.
	evaluate(v view, d depth) (outcome, error)
}

// A view is what an expression is evaluated in.
type view struct {
	process *reading.Process // the span that the figures cover
	latest  *Snapshot        // the snapshot in which it ends; nil outside a Reader
}

// A depth says how much a total brings along.
type depth int

const (
	totalsOnly   depth = iota
	withParts          // its workers, and the external line unless that is 0
	withAllParts       // the external line even so, for a series must have no gaps
)

// An outcome is what one name stands for in one view.
type outcome struct {
	terms     []term
	absent    error        // why some or all of its figures are missing
	unmatched func() error // why there are none, if none is absent
}

// A term is one figure of an outcome.
type term struct {
	Sample
	id      identity
	label   string // of its place
	factors unit   // of a derived figure; nil stands for Sample.Unit
	implied bool   // as for a place
}

// A parser reads one name.
type parser struct {
	names      int
	statistics []*statistic // the inner ones first
}

func (p *parser) parse(name string, nesting int) (expression, error) {
	if len(name) > maxNameLength {
		return nil, fmt.Errorf("it has %d bytes, and a name may have %d", len(name), maxNameLength)
	}
	if p.names++; p.names > maxNames {
		return nil, fmt.Errorf("it holds more than %d names", maxNames)
	}
	if strings.HasPrefix(name, "/counters/") {
		name = strings.TrimPrefix(name, "/counters")
	}
	switch {
	case !hasObject(name, statisticsObject) && !hasObject(name, arithmeticsObject):
		return parseQuery(name)
	case nesting == maxNesting:
		return nil, fmt.Errorf("derived counters may be nested %d deep", maxNesting)
	case hasObject(name, statisticsObject):
		return p.parseStatistic(name, nesting+1)
	}
	return p.parseArithmetic(name, nesting+1)
}

func hasObject(name, object string) bool {
	rest, ok := strings.CutPrefix(name, object)
	return ok && (rest == "" || strings.IndexByte("/{@", rest[0]) >= 0)
}

// A question is a request, parsed.
type question struct {
	Request
	expression
	statistics []*statistic
}

func ask(request Request) (question, error) {
	if request.Report || request.Overview {
		request.Pattern = "the report"
		return question{Request: request, expression: report{request.Overview}}, nil
	}
	var p parser
	e, err := p.parse(request.Pattern, 0)
	if err != nil {
		return question{}, refuse(request.Pattern, err)
	}
	return question{request, e, p.statistics}, nil
}

// answer appends the figures of the questions, each counter once, and returns an
// error for each that it cannot answer in full.
func answer(samples []Sample, v view, questions []question) (_ []Sample, errs []error) {
	var seen map[identity]struct{}
	for _, q := range questions {
		found, err := q.evaluate(v, withParts)
		if err == nil {
			err = found.absent
		}
		if err != nil {
			errs = append(errs, refuse(q.Pattern, err))
		}
		if seen == nil && len(questions) > 1 { // one pattern repeats nothing
			seen = make(map[identity]struct{}, len(found.terms))
		}
		samples = slices.Grow(samples, len(found.terms))
		for i := range found.terms {
			t := &found.terms[i]
			if before := len(seen); seen != nil {
				if seen[t.id] = struct{}{}; len(seen) == before {
					continue
				}
			}
			t.Label, t.Reset = q.Label, q.Reset
			samples = append(samples, t.Sample)
		}
	}
	return samples, errs
}

// derivedTerm returns a term without a value.
func derivedTerm(v view, name string) term {
	return term{Sample: Sample{Name: name, Time: timestamp(v.process), Sequence: 1}, id: identity{parameter: name}}
}

var errNotANumber = errors.New("a histogram is no single number; derive from a percentile or an average")
