package machine

// This file reads from sysfs how a machine's CPUs are arranged.

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
)

// None is the L3 or the node of a CPU that has none.
const None = -1

// A CPU is a hardware thread. ID and Node are the kernel's numbers. Core, L3 and
// Package count from 0 over the usable CPUs, and need not nest.
type CPU struct {
	ID, Core, L3, Node, Package int
	Kind                        int // 0 for the fastest cores, 1 for the next, and so on
}

// A Machine is the part of a computer that a process may use.
type Machine struct {
	CPUs     []CPU   // at least one; neighbours are next to each other
	Offline  []int   // present, but switched off
	Excluded []int   // online, but outside the mask or the cpuset
	Quota    float64 // in CPUs; 0 if there is none
	Note     string  // why the machine is taken to be flat, if it is
}

// A Level gives the number of the core, cache, node or package that holds a CPU.
type Level func(CPU) int

// ByThread is the level of hardware threads.
func ByThread(c CPU) int { return c.ID }

// ByCore is the level of cores.
func ByCore(c CPU) int { return c.Core }

// ByL3 is the level of L3 caches.
func ByL3(c CPU) int { return c.L3 }

// ByNode is the level of NUMA nodes.
func ByNode(c CPU) int { return c.Node }

// ByPackage is the level of packages.
func ByPackage(c CPU) int { return c.Package }

// ByKind is the level of fast and slow cores.
func ByKind(c CPU) int { return c.Kind }

// Split groups CPUs by a level, in the order of each group's first CPU.
func Split(cpus []CPU, level Level) (groups [][]CPU) {
	index := map[int]int{}
	for _, c := range cpus {
		at, known := index[level(c)]
		if !known {
			at, index[level(c)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], c)
	}
	return groups
}

// IDs returns the kernel's numbers of the CPUs, sorted.
func IDs(cpus []CPU) []int {
	ids := make([]int, len(cpus))
	for i, c := range cpus {
		ids[i] = c.ID
	}
	slices.Sort(ids)
	return ids
}

// arrange puts neighbours together, and numbers cores and caches in that order.
func arrange(cpus []CPU) {
	slices.SortFunc(cpus, func(a, b CPU) int {
		return cmp.Or(a.Package-b.Package, a.Node-b.Node, a.L3-b.L3, a.Core-b.Core, a.ID-b.ID)
	})
	cores, caches := map[int]int{}, map[int]int{}
	renumber := func(seen map[int]int, number *int) {
		if _, known := seen[*number]; !known {
			seen[*number] = len(seen)
		}
		*number = seen[*number]
	}
	for i := range cpus {
		if renumber(cores, &cpus[i].Core); cpus[i].L3 != None {
			renumber(caches, &cpus[i].L3)
		}
	}
}

var host struct {
	sync.Mutex
	mask    []int
	machine *Machine
}

// Host returns this machine, which the caller must not change. It is read once,
// and again only if the process's mask has changed.
func Host() *Machine {
	mask, err := Allowed()
	if err != nil {
		mask = make([]int, runtime.NumCPU())
		for i := range mask {
			mask[i] = i
		}
	}
	host.Lock()
	defer host.Unlock()
	if !slices.Equal(mask, host.mask) {
		host.mask, host.machine = mask, Read(Root(), mask)
	}
	return host.machine
}
