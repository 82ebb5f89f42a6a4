package counters

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/reading"
	"github.com/spindle/spindle/internal/suggest"
)

// A depth says whether a total brings its parts along.
type depth bool

const (
	totalsOnly depth = false
	withParts  depth = true
)

// A selection is what one name stands for in one reading.
type selection struct {
	query
	process  *reading.Process
	counters []counter
	absent   error // why some or all of its counters are missing
}

// find returns the counters of a name, or what is wrong with the name.
func find(p *reading.Process, name string, d depth) (*selection, error) {
	q, err := parseName(name, p.Users)
	if err != nil {
		return nil, err
	}
	kinds, err := q.fittingKinds(d)
	if err != nil {
		return nil, err
	}
	s := &selection{query: q, process: p}
	if !hasSpan(p) {
		s.absent = errNoSpan
		return s, nil
	}
	places, err := q.instance.places(p, d)
	if errors.Is(err, errNoWorkers) {
		s.absent = err
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	for _, k := range kinds {
		s.add(k, places)
	}
	if q.wildType && len(s.counters) > 0 {
		s.absent = nil
	}
	return s, nil
}

// fittingKinds returns the types that have the query's instance and parameter.
func (q query) fittingKinds(d depth) ([]*kind, error) {
	kinds := slices.DeleteFunc(slices.Clone(q.kinds), func(k *kind) bool { return q.misfit(k, d) != nil })
	if len(kinds) == 0 {
		return nil, q.misfit(q.kinds[0], d)
	}
	return kinds, nil
}

func (q query) misfit(k *kind, d depth) error {
	reachesWorkers := q.instance.hasParts && d == withParts && k.scope.has(levelWorker)
	switch {
	case q.names != nil && !k.takesName():
		return fmt.Errorf("%s takes nothing after @; only /locks, /waits, %s do", k.name, typesByTaskName())
	case !k.scope.has(q.instance.level) && !reachesWorkers:
		return fmt.Errorf("%s %s", k.name, k.scope.limit)
	}
	return nil
}

// typesByTaskName lists the types that take a task's name, as a shell would
// abbreviate them.
func typesByTaskName() string {
	leaves := map[string][]string{}
	for _, k := range catalog {
		if k.byTaskName && k.histogram == nil {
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
func (s *selection) add(k *kind, places []place) {
	if k.awaited() {
		return
	}
	if k.needs != needsNothing && len(s.process.Pools) == 0 {
		s.absent = errNoWorkers
		return
	}
	for _, c := range s.subjects(k) {
		for _, at := range places {
			if !k.scope.has(at.level) {
				continue
			}
			if at.level == levelProcess && s.instance.printsShortTotal(k) {
				at.label = "total"
			}
			c.place = at
			if reason := c.absence(); reason != nil {
				s.absent = cmp.Or(s.absent, reason)
			} else if !at.implied || k.read(c) != 0 {
				s.counters = append(s.counters, c)
			}
		}
	}
}

// printsShortTotal reports whether HPX prints "total" and not "total/total".
func (in instance) printsShortTotal(k *kind) bool {
	return in.shape == shapeBare || in.shape == shapeTotal && k.scope.keepsShortTotal
}

// subjects returns a counter without a place for each name that the query's @
// matches, or one for everything if it has no @.
func (s *selection) subjects(k *kind) []counter {
	all := counter{kind: k, process: s.process}
	if k.rows != nil {
		all.locks = k.rows(s.process)
	}
	if s.names == nil {
		return []counter{all}
	}
	var subjects []counter
	for i, name := range k.names(s.process) {
		switch {
		case !s.names.matches(name):
		case k.byTaskName:
			subjects = append(subjects, all.ofTasks(name))
		default:
			subjects = append(subjects, all.ofLock(&all.locks[i]))
		}
	}
	return subjects
}

// unmatched explains a selection that is empty because of its @.
func (s *selection) unmatched() error {
	if k := s.kinds[0]; k.awaited() {
		return noSuchUser(s.process.Users, k.name)
	}
	var names []string
	for _, k := range s.kinds {
		names = append(names, k.names(s.process)...)
	}
	if len(names) == 0 {
		return errors.New("nothing of that name has been measured, nor of any other name")
	}
	slices.Sort(names)
	nearest := suggest.Nearest(strings.Join(s.names, ""), slices.Compact(names))
	return errors.New("nothing of that name has been measured; the nearest is @" + escapeName(nearest))
}
