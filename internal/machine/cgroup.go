package machine

// This file reads the CPU quota and the throttling of the process's
// control group, of version 1 or 2.

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Group is the process's group under the cpu controller, and the parents of
// it that can be seen. A quota on any of them binds the process.
type Group struct {
	root    fs.FS
	dirs    []string
	unified bool // version 2
}

// Find returns the process's group. root is the root of the file system.
func Find(root fs.FS) (Group, error) {
	memberships, err := fs.ReadFile(root, "proc/self/cgroup")
	if err != nil {
		return Group{}, fmt.Errorf("find the cgroup: %w", err)
	}
	mounts, err := fs.ReadFile(root, "proc/self/mountinfo")
	if err != nil {
		return Group{}, fmt.Errorf("find the cgroup: %w", err)
	}
	own, unified := cpuMembership(string(memberships))
	g := Group{root: root, unified: unified}
	for line := range strings.Lines(string(mounts)) {
		top, point, ok := cpuMount(line, unified)
		below, inside := strings.CutPrefix(strings.TrimSuffix(own, "/")+"/", strings.TrimSuffix(top, "/")+"/")
		if !ok || !inside || own == "" || slices.Contains(strings.Split(below, "/"), "..") {
			continue
		}
		for dir := path.Clean(below); ; dir = path.Dir(dir) {
			if g.dirs = append(g.dirs, path.Join(".", point, dir)); dir == "." {
				return g, nil
			}
		}
	}
	return Group{}, errors.New("the process's cgroup is not mounted here")
}

// cpuMembership returns the path of the group. Where both versions are mounted,
// version 1 has the controller if it lists it.
func cpuMembership(memberships string) (own string, unified bool) {
	for line := range strings.Lines(memberships) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(fields) < 3:
		case listsCPU(fields[1]):
			return fields[2], false
		case fields[0] == "0":
			own = fields[2]
		}
	}
	return own, true
}

func listsCPU(list string) bool { return slices.Contains(strings.Split(list, ","), "cpu") }

// cpuMount parses a line of mountinfo: which group is mounted, and where.
func cpuMount(line string, unified bool) (top, point string, ok bool) {
	before, after, _ := strings.Cut(line, " - ")
	mount, source := strings.Fields(before), strings.Fields(after)
	if len(mount) < 5 || len(source) < 2 {
		return "", "", false
	}
	if unified && source[0] != "cgroup2" || !unified && (source[0] != "cgroup" || !listsCPU(source[len(source)-1])) {
		return "", "", false
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	return unescape.Replace(mount[3]), unescape.Replace(mount[4]), true
}

// words returns the words of a file. A group lacks the files of a controller
// that is not enabled for it, so a missing one has none.
func (g Group) words(dir, name string) []string {
	text, _ := fs.ReadFile(g.root, path.Join(dir, name))
	return strings.Fields(string(text))
}

// Quota returns the tightest quota, in CPUs.
func (g Group) Quota() (cpus float64, err error) {
	for _, dir := range g.dirs {
		var limit []string
		if g.unified {
			limit = g.words(dir, "cpu.max")
		} else if limit = g.words(dir, "cpu.cfs_quota_us"); !slices.Contains(limit, "-1") {
			limit = append(limit, g.words(dir, "cpu.cfs_period_us")...)
		}
		if len(limit) != 2 {
			continue
		}
		quota, _ := strconv.ParseInt(limit[0], 10, 64) // "max" and -1 mean none
		period, _ := strconv.ParseInt(limit[1], 10, 64)
		if share := float64(quota) / float64(period); quota > 0 && period > 0 && (cpus == 0 || share < cpus) {
			cpus = share
		}
	}
	if cpus == 0 {
		return 0, errors.New("the process's cgroup has no CPU quota")
	}
	return cpus, nil
}

// ThrottledTime adds up for how long a quota has kept the process's threads from running.
type ThrottledTime struct {
	Total  time.Duration
	totals map[string]time.Duration // by file, at its last reading
}

// Read adds the throttling since the last call, or on the first since the groups were made.
//
// Since Linux 6.6, cpu.stat.local tells what any quota did to a group, also that of a parent
// outside the container. Without it, each level's cpu.stat tells what its own quota did. Their
// spells overlap, so Read adds the largest increase and not the sum.
func (t *ThrottledTime) Read(g Group) error {
	key, unit := "throttled_time", time.Nanosecond
	if g.unified {
		key, unit = "throttled_usec", time.Microsecond
	}
	totals := map[string]time.Duration{}
	read := func(dir, name string) bool {
		words := g.words(dir, name)
		if at := slices.Index(words, key); at >= 0 && at+1 < len(words) {
			if n, err := strconv.ParseInt(words[at+1], 10, 64); err == nil {
				totals[path.Join(dir, name)] = time.Duration(n) * unit
				return true
			}
		}
		return false
	}
	// The nearest group that has the controller speaks for the process.
	if !slices.ContainsFunc(g.dirs, func(dir string) bool { return read(dir, "cpu.stat.local") }) {
		for _, dir := range g.dirs {
			read(dir, "cpu.stat")
		}
	}
	if len(totals) == 0 {
		return errors.New("the process's cgroup keeps no account of throttling")
	}
	var largest time.Duration
	for file, total := range totals {
		// A file comes and goes with its controller, and its past is not this interval's.
		if before, known := t.totals[file]; known || t.totals == nil {
			largest = max(largest, total-before)
		}
	}
	t.Total, t.totals = t.Total+largest, totals
	return nil
}
