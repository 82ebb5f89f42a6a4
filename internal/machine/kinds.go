package machine

import (
	"maps"
	"slices"
	"strconv"
)

const (
	// mostMixedCores bounds the machines whose capacities are read, a file a core.
	// Larger ones have one kind of core.
	mostMixedCores = 64
	// sameKind is how near two capacities must be, since cores of one design differ a little.
	sameKind = 0.85
)

// rank sets each CPU's Kind. cpus is sorted by ID.
func (s sysfs) rank(cpus []CPU, threads map[int]int) {
	speeds := s.speeds(Split(cpus, ByCore), threads)
	kindOf, kind, fastest := map[int]int{}, 0, 0
	for _, speed := range slices.Backward(slices.Sorted(maps.Values(speeds))) {
		if fastest = max(fastest, speed); float64(speed) < sameKind*float64(fastest) {
			kind, fastest = kind+1, speed
		}
		kindOf[speed] = kind
	}
	for i := range cpus {
		cpus[i].Kind = kindOf[speeds[cpus[i].Core]]
	}
}

// speeds returns a figure for each core that is larger for a faster one.
func (s sysfs) speeds(cores [][]CPU, threads map[int]int) map[int]int {
	speeds := map[int]int{}
	if len(cores) > mostMixedCores {
		return speeds
	}
	if fast, _ := s.set("sys/devices/cpu_core", "cpus"); len(fast) > 0 { // Intel's hybrids
		for _, core := range cores {
			if speeds[core[0].Core] = 1; slices.Contains(fast, core[0].ID) {
				speeds[core[0].Core] = 2
			}
		}
		return speeds
	}
	for _, core := range cores {
		text, _ := s.text(dirOf(core[0].ID) + "cpu_capacity")
		capacity, err := strconv.Atoi(text)
		if err != nil || capacity <= 0 {
			break
		}
		speeds[core[0].Core] = capacity
	}
	if len(speeds) < len(cores) { // where only some cores have siblings, those are the fast ones
		for _, core := range cores {
			speeds[core[0].Core] = min(threads[core[0].ID], 2)
		}
	}
	return speeds
}
