package counters

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/text"
)

// A selection is a query at work on one reading.
type selection struct {
	*query
	outcome
	process *reading.Process
	depth   depth
	places  []place
	short   *place // the first place as HPX prints a short total
}

// evaluateIn answers the query in one locality.
func (q *query) evaluateIn(p *reading.Process, d depth) (outcome, error) {
	if err := q.matchUsers(p.Users); err != nil {
		return outcome{}, err
	}
	fits := func(k *kind) bool { return (q.names == nil || k.takesName()) && q.reaches(k, d) }
	if !slices.ContainsFunc(q.kinds, fits) {
		return outcome{}, q.misfit(q.kinds[0])
	}
	if !hasSpan(p) {
		return outcome{absent: errNoSpan}, nil
	}
	if p.Absent != "" {
		return outcome{absent: unread(p)}, nil
	}
	places, err := q.layout.placesIn(p, q.instance, d)
	if errors.Is(err, errNoWorkers) {
		return outcome{absent: err}, nil
	}
	if err != nil {
		return outcome{}, err
	}
	s := selection{query: q, process: p, depth: d, places: places, short: &q.layout.short}
	s.terms = q.room[:0]
	for _, k := range q.kinds {
		if fits(k) {
			s.add(k)
		}
	}
	if q.room = s.terms; q.wildType && len(s.terms) > 0 {
		s.absent = nil
	}
	if len(s.terms) == 0 {
		s.unmatched = func() error { return q.explainEmpty(p) }
	}
	return s.outcome, nil
}

// reaches reports whether a type has a figure at the query's instance.
func (q *query) reaches(k *kind, d depth) bool {
	return k.scope.has(q.instance.level) || q.instance.hasParts && d != totalsOnly && k.scope.has(levelWorker)
}

// misfit says what a type lacks: the query's parameter, or its instance.
func (q *query) misfit(k *kind) error {
	if q.names != nil && !k.takesName() {
		return fmt.Errorf("%s takes nothing after @; only /locks, /waits, /span, /classes, %s do", k.name, typesByTaskName())
	}
	return fmt.Errorf("%s %s", k.name, k.scope.limit)
}

// typesByTaskName lists the types that take a task's name, as a shell would
// abbreviate them.
func typesByTaskName() string {
	leaves := map[string][]string{}
	for _, k := range catalog {
		if k.byTaskName && !k.onSpan && !k.onClasses && k.histogram == nil {
			group, leaf := path.Split(k.name)
			leaves[group] = append(leaves[group], leaf)
		}
	}
	var groups []string
	for _, group := range slices.Sorted(maps.Keys(leaves)) {
		groups = append(groups, group+"{"+strings.Join(leaves[group], ",")+"}")
	}
	return strings.Join(groups, " and ")
}

// add appends the counters of one type: name by name, each at every place.
func (s *selection) add(k *kind) {
	if k.awaited() {
		return
	}
	if k.needsWorkers && len(s.process.Pools) == 0 {
		s.absent = errNoWorkers
		return
	}
	all := counter{kind: k, process: s.process}
	if k.rows != nil {
		all.locks = k.rows(s.process)
	}
	if s.names == nil {
		s.addEverywhere(all)
		return
	}
	for i, name := range k.names(s.process) {
		switch {
		case !s.names.matches(name):
		case k.byTaskName:
			s.addEverywhere(all.ofTasks(name))
		default:
			s.addEverywhere(all.ofLock(i))
		}
	}
}

// addEverywhere appends a counter at each place that its type has.
func (s *selection) addEverywhere(c counter) {
	for i := range s.places {
		if c.place = &s.places[i]; !c.kind.scope.has(c.place.level) {
			continue
		}
		if c.place.level == levelProcess && s.instance.printsShortTotal(c.kind) {
			c.place = s.short
		}
		s.include(c, s.depth)
	}
}

// include appends a counter's figure, or notes why there is none.
func (o *outcome) include(c counter, d depth) {
	if reason := c.absence(); reason != nil {
		o.absent = cmp.Or(o.absent, reason)
		return
	}
	if c.place.implied && d != withAllParts && c.kind.read(c) == 0 {
		return
	}
	// The room after the terms may still hold the last evaluation's, whose name
	// then need not be made again.
	o.terms = slices.Grow(o.terms, 1)[:len(o.terms)+1]
	t, id := &o.terms[len(o.terms)-1], c.identity()
	if t.id != id || t.label != c.place.label {
		t.Name, t.id, t.label = c.name(), id, c.place.label
	}
	t.Sample, t.implied = c.sample(t.Name), c.place.implied
}

// printsShortTotal reports whether HPX prints "total" and not "total/total".
func (in instance) printsShortTotal(k *kind) bool {
	return in.shape == shapeBare || in.shape == shapeTotal && k.scope.keepsShortTotal
}

// explainEmpty explains a selection that is empty because of its @.
func (q *query) explainEmpty(p *reading.Process) error {
	if k := q.kinds[0]; k.awaited() {
		return noSuchUser(p.Users, k.name)
	}
	var names []string
	for _, k := range q.kinds {
		names = append(names, k.names(p)...)
	}
	if len(names) == 0 {
		return errors.New("nothing of that name has been measured, nor of any other name")
	}
	slices.Sort(names)
	nearest := text.Nearest(strings.Join(q.names, ""), slices.Compact(names))
	return errors.New("nothing of that name has been measured; the nearest is @" + escapeName(nearest))
}
