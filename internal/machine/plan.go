package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// ErrNone is why workers are unpinned when that was asked for.
var ErrNone = errors.New("the binding is none")

// A Plan says where the workers go.
type Plan struct {
	Workers  int
	Why      string  // the reason for that number, if a quota has decided it
	Named    bool    // the binding names its workers
	Masks    [][]int // the CPUs of each worker, sorted; nil if they are unpinned
	Unpinned error   // why Masks is nil
	Tight    bool    // a quota or a lack of CPUs makes one worker's spin another's loss
	Pools    []*Plan // of the named pools, in the request's order

	name    string // of the pool, if there are several
	remarks []string
	machine *Machine
	homes   []CPU // where each worker is taken to be, though its mask may be wider
}

// Neighbours is what other runtimes have taken.
type Neighbours struct {
	Everyone  map[int]int // how many workers are on each CPU
	InProcess map[int]int // how many of those are this process's
}

// Make decides the placement on a machine.
func Make(r Request, m *Machine, others Neighbours) (*Plan, error) {
	if len(r.Pools) > 0 {
		return divide(r, m, others)
	}
	p, err := placeWorkers(r, m, others)
	if err == nil && cmp.Or(r.Bind, "auto") == "auto" && r.BindTo == "" {
		p.loosen(others)
	}
	return p, err
}

// loosen lets each worker move whose CPU another program has too. Two that are
// pinned there would take turns on it even while another CPU idles.
func (p *Plan) loosen(others Neighbours) {
	room := IDs(others.free(p.machine))
	var loose []int
	for w, home := range p.homes {
		if others.Everyone[home.ID] > 0 && len(room) > 1 {
			p.Masks[w], loose = room, append(loose, w)
		}
	}
	if loose != nil {
		p.remarks = append(p.remarks, fmt.Sprintf(
			"other Spindle programs have left too few CPUs free, so these workers may move: %s", FormatList(loose)))
	}
}

// placeWorkers is Make for the workers of one pool.
func placeWorkers(r Request, m *Machine, others Neighbours) (*Plan, error) {
	b, err := parseBind(cmp.Or(r.Bind, "auto"))
	unit := cmp.Or(r.BindTo, "hwthread")
	if err = cmp.Or(err, CheckBindTo(unit)); err != nil {
		return nil, err
	}
	p := &Plan{machine: m, Named: len(b.list)+mappedWorkers(b.mappings) > 0}
	p.Workers, p.Why = count(r, b, m)
	p.Workers = min(p.Workers, MaxWorkers)
	var places [][]CPU
	switch {
	case b.list != nil:
		places, err = applyList(b.list, m.CPUs, p.Workers)
	case b.mappings != nil:
		places, err = applyMappings(b.mappings, m.CPUs, p.Workers)
	case b.policy == "none":
		p.Unpinned = ErrNone
	case b.policy != "auto":
		places = policies[b.policy].choose(m.CPUs, p.Workers, nil)
	default:
		if p.Unpinned = holdBack(m, p.Workers, len(others.free(m))); p.Unpinned == nil {
			places = policies["auto"].choose(m.CPUs, p.Workers, others.weighed())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot bind the workers: %w", err)
	}
	for _, place := range places {
		p.homes = append(p.homes, place[0])
		p.Masks = append(p.Masks, widen(place, m.CPUs, units[unit]))
	}
	p.Tight = p.tight()
	return p, nil
}

func (p *Plan) tight() bool {
	m, room := p.machine, cmp.Or(len(p.cpus()), len(p.machine.CPUs))
	return m.Quota > 0 && m.Quota < float64(len(m.CPUs)) || p.Workers > room
}

// cpus returns those in any worker's mask.
func (p *Plan) cpus() []int {
	used := map[int]bool{}
	for _, mask := range p.Masks {
		for _, cpu := range mask {
			used[cpu] = true
		}
	}
	return slices.Sorted(maps.Keys(used))
}

// free returns the CPUs that no other runtime of the process has.
func (n Neighbours) free(m *Machine) []CPU {
	return slices.DeleteFunc(slices.Clone(m.CPUs), func(c CPU) bool { return n.InProcess[c.ID] > 0 })
}

// weighed makes the process's own CPUs the last to be chosen.
func (n Neighbours) weighed() map[int]int {
	taken := map[int]int{}
	for cpu, workers := range n.Everyone {
		taken[cpu] = workers
	}
	for cpu, workers := range n.InProcess {
		taken[cpu] += workers * mostClaims
	}
	return taken
}

func count(r Request, b binding, m *Machine) (workers int, why string) {
	switch named := len(b.list) + mappedWorkers(b.mappings); {
	case r.Threads == PerCore:
		return len(Split(m.CPUs, ByCore)), ""
	case r.Threads == PerCPU:
		return len(m.CPUs), ""
	case r.Threads > 0 || named > 0:
		return cmp.Or(r.Threads, named), ""
	}
	workers = cmp.Or(r.Procs, len(m.CPUs))
	// Go looks only at the process's own cgroup, and only in newer modules.
	if limit := math.Ceil(m.Quota); m.Quota > 0 && !r.ProcsGiven && limit <= float64(workers) && int(limit) < len(m.CPUs) {
		return int(limit), fmt.Sprintf("the cgroup's quota is %.4g of the %d CPUs", m.Quota, len(m.CPUs))
	}
	return workers, ""
}

// holdBack returns why pinning would do harm, if it would.
func holdBack(m *Machine, workers, free int) error {
	switch cpus := len(m.CPUs); {
	case workers > cpus:
		return fmt.Errorf("there are more workers (%d) than CPUs (%d)", workers, cpus)
	case m.Quota > 0 && cpus > 1 && 2*m.Quota <= float64(cpus):
		return fmt.Errorf("a quota of %.4g is far below the %d CPUs, which others are likely to share", m.Quota, cpus)
	case workers > free:
		return fmt.Errorf("another runtime of this process has pinned workers to %d of the %d CPUs", cpus-free, cpus)
	}
	return nil
}

func applyList(list []int, cpus []CPU, workers int) (places [][]CPU, err error) {
	for _, id := range list {
		at := slices.IndexFunc(cpus, func(c CPU) bool { return c.ID == id })
		if at < 0 {
			return nil, fmt.Errorf("CPU %d is outside the process's mask; the allowed CPUs are %s", id, FormatList(IDs(cpus)))
		}
		places = append(places, cpus[at:at+1])
	}
	for w := len(places); w < workers; w++ {
		places = append(places, places[w-len(list)])
	}
	return places[:workers], nil
}

// widen returns the CPUs of each unit that the place touches. The CPUs of one
// package that have no such unit count as one.
func widen(place, cpus []CPU, unit Level) []int {
	var wide []CPU
	for _, c := range cpus {
		if slices.ContainsFunc(place, func(p CPU) bool {
			return unit(p) == unit(c) && (unit(p) != None || p.Package == c.Package)
		}) {
			wide = append(wide, c)
		}
	}
	return IDs(wide)
}

// Circles returns the groups of workers that share a core, a cache, a node or a
// package, the smallest first. It leaves out those that tell a thief nothing: a
// lone worker, all of them, and a repeat. A flat machine has none.
func (p *Plan) Circles() (circles [][]int) {
	for _, level := range []Level{ByCore, ByL3, ByNode, ByPackage} {
		members := map[int][]int{}
		for w, home := range p.homes {
			members[level(home)] = append(members[level(home)], w)
		}
		for number, circle := range members {
			repeat := slices.ContainsFunc(circles, func(c []int) bool { return slices.Equal(c, circle) })
			if number != None && len(circle) > 1 && len(circle) < p.Workers && !repeat {
				circles = append(circles, circle)
			}
		}
	}
	slices.SortFunc(circles, func(a, b []int) int { return cmp.Or(len(a)-len(b), slices.Compare(a, b)) })
	return circles
}
