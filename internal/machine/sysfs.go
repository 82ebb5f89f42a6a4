package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	cpuDir  = "sys/devices/system/cpu/"
	nodeDir = "sys/devices/system/node/"
)

// Read reads the machine whose file system is root. mask is the process's, sorted;
// if it is nil, the usable CPUs are the online ones of the cpuset that root shows.
// Where the files make no sense, each CPU is a core of its own and Note says why.
func Read(root fs.FS, mask []int) *Machine {
	files, m := sysfs{root}, &Machine{}
	if group, err := Find(root); err == nil {
		m.Quota, _ = group.Quota() // none is 0
	}
	online, offline := files.online()
	if mask == nil {
		// As in the kernel, a cpuset without an online CPU limits nothing.
		if mask = without(online, without(online, files.cpuset())); len(mask) == 0 {
			mask = online
		}
	}
	if len(mask) == 0 {
		mask = []int{0}
	}
	m.Offline, m.Excluded = offline, without(online, mask)
	var err error
	if m.CPUs, err = files.describe(mask, len(offline) == 0); err != nil {
		m.Note = fmt.Sprintf("the topology is unknown, so each CPU counts as a core: %v", err)
		for i, id := range mask {
			m.CPUs = append(m.CPUs, CPU{ID: id, Core: i, L3: None, Node: None})
		}
	}
	return m
}

// without returns the numbers that are not among the sorted others.
func without(numbers, others []int) (rest []int) {
	for _, n := range numbers {
		if _, found := slices.BinarySearch(others, n); !found {
			rest = append(rest, n)
		}
	}
	return rest
}

type sysfs struct{ root fs.FS }

func (s sysfs) text(name string) (string, error) {
	text, err := fs.ReadFile(s.root, name)
	return strings.Trim(string(text), " \t\r\n\x00"), err
}

// set reads a sorted set from the first of the files that exists. The name tells a
// mask from a list.
func (s sysfs) set(dir string, names ...string) (numbers []int, err error) {
	for _, name := range names {
		var text string
		if text, err = s.text(path.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil || text == "" {
			return nil, err
		}
		parse := ParseList
		if strings.HasSuffix(name, "map") || strings.HasSuffix(name, "siblings") {
			parse = parseMask
		}
		if numbers, err = parse(text); err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(dir, name), err)
		}
		slices.Sort(numbers)
		return slices.Compact(numbers), nil
	}
	return nil, err
}

// numbered returns the numbers of a directory's entries such as cpu0 and cpu1.
func (s sysfs) numbered(dir, prefix string) (numbers []int) {
	entries, _ := fs.ReadDir(s.root, path.Clean(dir))
	for _, entry := range entries {
		digits, ok := strings.CutPrefix(entry.Name(), prefix)
		if n, err := strconv.ParseUint(digits, 10, 16); ok && err == nil && n < MaxCPUs {
			numbers = append(numbers, int(n))
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func dirOf(cpu int) string { return cpuDir + "cpu" + strconv.Itoa(cpu) + "/" }

func (s sysfs) online() (online, offline []int) {
	present, _ := s.set(cpuDir, "present")
	if len(present) == 0 {
		present = s.numbered(cpuDir, "cpu")
	}
	if online, _ = s.set(cpuDir, "online"); len(online) == 0 {
		for _, id := range present {
			if state, _ := s.text(dirOf(id) + "online"); state != "0" {
				online = append(online, id)
			}
		}
	}
	return online, without(present, online)
}

// cpuset returns the CPUs of the process's cpuset, or none. A live process has no
// need of it, for its mask is inside.
func (s sysfs) cpuset() []int {
	own, err := s.text("proc/self/cpuset")
	if err != nil {
		return nil
	}
	mounts, _ := s.text("proc/mounts")
	for line := range strings.Lines(mounts) {
		mount := strings.Fields(line)
		if len(mount) < 4 || mount[2] != "cpuset" && !strings.HasPrefix(mount[2], "cgroup") {
			continue
		}
		// Only the mount that has the controller has these files.
		cpus, _ := s.set(path.Join(".", strings.ReplaceAll(mount[1], `\040`, " "), own),
			"cpuset.cpus.effective", "cpuset.effective_cpus", "cpuset.cpus", "effective_cpus", "cpus")
		if len(cpus) > 0 {
			return cpus
		}
	}
	return nil
}

func (s sysfs) describe(ids []int, allOnline bool) ([]CPU, error) {
	threads := map[int]int{} // of each core, under its first usable CPU
	cores, coreErr := group(ids, false, func(id int) ([]int, error) {
		siblings, err := s.set(dirOf(id)+"topology", "thread_siblings_list", "thread_siblings", "core_cpus_list")
		threads[id] = len(siblings)
		return siblings, err
	})
	if coreErr != nil {
		return nil, coreErr
	}
	packages, err := group(ids, false, func(id int) ([]int, error) {
		return s.set(dirOf(id)+"topology", "core_siblings_list", "core_siblings", "package_cpus_list")
	})
	if err != nil {
		return nil, err
	}
	caches, err := group(ids, true, s.l3)
	if err != nil {
		return nil, err
	}
	nodes, err := s.nodes()
	if err != nil {
		return nil, err
	}
	cpus := make([]CPU, len(ids))
	for i, id := range ids {
		node, listed := nodes[id]
		if !listed {
			node = None
		}
		cpus[i] = CPU{ID: id, Core: cores[id], L3: caches[id], Node: node, Package: packages[id]}
	}
	if !allOnline {
		clear(threads) // a core may lack a thread for that reason
	}
	s.rank(cpus, threads)
	arrange(cpus)
	return cpus, nil
}

// group numbers the sets of CPUs that share something. It reads each set once,
// through its first CPU, and trusts no id, since ids repeat and may be -1.
func group(ids []int, optional bool, sharers func(id int) ([]int, error)) (map[int]int, error) {
	numbers, next := make(map[int]int, len(ids)), 0
	for _, id := range ids {
		if _, known := numbers[id]; known {
			continue
		}
		set, err := sharers(id)
		switch {
		case err != nil:
			return nil, err
		case len(set) == 0 && optional:
			numbers[id] = None
			continue
		case !slices.Contains(set, id):
			return nil, fmt.Errorf("CPU %d is missing from a list of its own siblings", id)
		}
		for _, sharer := range set {
			if _, known := numbers[sharer]; !known {
				numbers[sharer] = next
			}
		}
		next++
	}
	return numbers, nil
}

func (s sysfs) l3(id int) ([]int, error) {
	for _, index := range "32410" { // the likeliest first
		dir := dirOf(id) + "cache/index" + string(index)
		if level, _ := s.text(dir + "/level"); level == "3" {
			return s.set(dir, "shared_cpu_list", "shared_cpu_map")
		}
	}
	return nil, nil
}

// nodes returns the NUMA node of each CPU that has one.
func (s sysfs) nodes() (map[int]int, error) {
	nodes, _ := s.set(nodeDir, "online")
	if len(nodes) == 0 {
		nodes = s.numbered(nodeDir, "node")
	}
	nodeOf := map[int]int{}
	for _, node := range nodes {
		cpus, err := s.set(nodeDir+"node"+strconv.Itoa(node), "cpulist", "cpumap")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, id := range cpus {
			if _, known := nodeOf[id]; !known {
				nodeOf[id] = node
			}
		}
	}
	return nodeOf, nil
}
