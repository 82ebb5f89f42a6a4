package machine

import (
	"cmp"
	"slices"
)

// A load counts the workers on a CPU, and on the parts that hold it.
type load struct{ cpu, core, l3, node, pack *int }

// A cost is compared from the left. The next worker goes to the cheapest CPU, and
// of equal ones to the first, which keeps workers near each other.
type cost [6]int

type policy struct {
	cost     func(kind int, on load) cost
	together bool // neighbours get consecutive numbers
}

func coresFirst(kind int, on load) cost { return cost{*on.cpu, *on.core, kind} }

var policies = map[string]policy{
	"auto":     {cost: coresFirst},
	"balanced": {cost: coresFirst, together: true},
	"compact":  {cost: func(kind int, on load) cost { return cost{*on.cpu, kind} }},
	"scatter": {cost: func(kind int, on load) cost {
		return cost{*on.cpu, *on.core, kind, *on.pack, *on.node, *on.l3}
	}},
	"numa-balanced": {cost: func(kind int, on load) cost { return cost{*on.cpu, *on.core, kind, *on.node} }, together: true},
}

func (c load) add(n int) {
	for _, count := range [...]*int{c.cpu, c.core, c.l3, c.node, c.pack} {
		*count += n
	}
}

// choose returns a CPU for each worker. taken counts the workers that are on each
// CPU already. However many those are, no CPU gets a second of these workers while
// another has none: the others may end first, and workers do not move.
func (p policy) choose(cpus []CPU, workers int, taken map[int]int) [][]CPU {
	counters := func(level Level) func(CPU) *int {
		counts := map[int]*int{}
		return func(c CPU) *int {
			if counts[level(c)] == nil {
				counts[level(c)] = new(int)
			}
			return counts[level(c)]
		}
	}
	core, l3, node, pack := counters(ByCore), counters(ByL3), counters(ByNode), counters(ByPackage)
	loads := make([]load, len(cpus))
	for i, c := range cpus {
		loads[i] = load{new(int), core(c), l3(c), node(c), pack(c)}
		loads[i].add(taken[c.ID])
	}
	chosen, own := make([]int, workers), make([]int, len(cpus))
	for w := range chosen {
		var least cost
		for i, c := range cpus {
			this := p.cost(c.Kind, loads[i])
			if i == 0 || cmp.Or(cmp.Compare(own[i], own[chosen[w]]), slices.Compare(this[:], least[:])) < 0 {
				chosen[w], least = i, this
			}
		}
		own[chosen[w]]++
		loads[chosen[w]].add(1)
	}
	if p.together {
		slices.Sort(chosen)
	}
	places := make([][]CPU, workers)
	for w, i := range chosen {
		places[w] = cpus[i : i+1]
	}
	return places
}
