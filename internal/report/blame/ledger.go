package blame

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spindle/spindle/counters/explain"
)

const (
	entriesKept  = 60 // of one list; the rest lose their place
	relatedShown = 3  // of each role
)

// A tally sums weights by key.
type tally[K comparable] map[K]float64

// ranked returns the keys, the heaviest first.
func (t tally[K]) ranked(tie func(a, b K) int) []K {
	return slices.SortedFunc(maps.Keys(t), func(a, b K) int { return cmp.Or(cmp.Compare(t[b], t[a]), tie(a, b)) })
}

func (t tally[K]) sum() (total float64) {
	for _, weight := range t {
		total += weight
	}
	return total
}

func comparePlaces(a, b explain.Place) int {
	return cmp.Or(cmp.Compare(a.Function, b.Function), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Library, b.Library))
}

// A frame is one frame of a stack.
type frame struct {
	stack *stack
	index int
}

func (f frame) place() explain.Place {
	if !f.stack.own() {
		return explain.Place{}
	}
	return f.stack.frames[f.index]
}

func compareFrames(a, b frame) int {
	return cmp.Or(comparePlaces(a.place(), b.place()), slices.CompareFunc(a.stack.frames, b.stack.frames, comparePlaces))
}

// A charge becomes one [explain.Entry].
type charge struct {
	frames  tally[frame]
	related map[explain.Role]tally[explain.Place]
	count   int64
}

func (c *charge) relate(role explain.Role, at *stack, index int, weight float64) {
	if at == nil || index >= len(at.frames) || weight <= 0 {
		return
	}
	if c.related[role] == nil {
		c.related[role] = tally[explain.Place]{}
	}
	c.related[role][at.frames[index]] += weight
}

// location returns the heaviest line, with its heaviest callers.
func (c *charge) location() explain.Location {
	lines := tally[int]{}
	for f, weight := range c.frames {
		lines[f.place().Line] += weight
	}
	line, frames := lines.ranked(cmp.Compare[int])[0], c.frames.ranked(compareFrames)
	top := frames[slices.IndexFunc(frames, func(f frame) bool { return f.place().Line == line })]
	where := top.stack.at(top.index)
	for _, role := range slices.Sorted(maps.Keys(c.related)) {
		weights, seen := c.related[role], map[int]bool{}
		least := weights.sum() / 10
		for _, place := range weights.ranked(comparePlaces) {
			same := where.Place != nil && place.File == where.Place.File && place.Line == line
			if weights[place] >= least && len(seen) < relatedShown && !seen[place.Line] && !same {
				seen[place.Line] = true
				where.Related = append(where.Related, explain.Related{Role: role, Place: place})
			}
		}
	}
	return where
}

type chargeKey struct {
	kind     explain.Kind
	function string
}

// A ledger sums time by kind and function.
type ledger map[chargeKey]*charge

// add charges time to a frame, whose stack may be nil.
func (l ledger) add(kind explain.Kind, at frame, time float64) *charge {
	if at.stack == nil {
		at.stack = new(stack)
	}
	key := chargeKey{kind, at.place().Function}
	if l[key] == nil {
		l[key] = &charge{frames: tally[frame]{}, related: map[explain.Role]tally[explain.Place]{}}
	}
	l[key].frames[at] += time
	return l[key]
}

// entries returns the charges, the largest first.
func (l ledger) entries() []explain.Entry {
	times := tally[chargeKey]{}
	for key, c := range l {
		if time := c.frames.sum(); time > 0 {
			times[key] = time
		}
	}
	entries, rest := []explain.Entry{}, tally[explain.Kind]{}
	for i, key := range times.ranked(func(a, b chargeKey) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.function, b.function))
	}) {
		if i < entriesKept && key.function != "" {
			entries = append(entries, explain.Entry{Kind: key.kind, Time: times[key], Count: l[key].count, Location: l[key].location()})
		} else {
			rest[key.kind] += times[key]
		}
	}
	for _, kind := range rest.ranked(cmp.Compare[explain.Kind]) {
		entries = append(entries, explain.Entry{Kind: kind, Time: rest[kind]})
	}
	return entries
}
