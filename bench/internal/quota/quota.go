// Package quota runs programs under a real CPU quota, where Linux allows that.
package quota

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
)

// ErrNoCgroup is wrapped by the errors of a machine that allows no such thing.
var ErrNoCgroup = errors.New("cannot make a cgroup with a CPU quota")

var made atomic.Int32

// A Group is the directory of a cgroup that the suite has made. It lies
// below the suite's own, whose limits therefore hold, and which is never changed.
type Group string

// New makes a group that may use so many CPUs.
func New(cpus float64) (Group, error) {
	const period = 10_000 // µs; short, so that a run has many
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	var parent string
	var limits [][2]string
	for line := range strings.Lines(string(memberships)) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), "cpu"):
			parent = "/sys/fs/cgroup/cpu" + fields[2]
			limits = [][2]string{{"cpu.cfs_period_us", fmt.Sprint(period)}, {"cpu.cfs_quota_us", fmt.Sprint(int(cpus * period))}}
		case fields[0] == "0" && parent == "":
			parent, limits = "/sys/fs/cgroup"+fields[2], [][2]string{{"cpu.max", fmt.Sprint(int(cpus*period), period)}}
		}
	}
	if parent == "" {
		return "", ErrNoCgroup
	}
	g := Group(filepath.Join(parent, fmt.Sprint("spindle-bench-", os.Getpid(), "-", made.Add(1))))
	if err := os.Mkdir(string(g), 0o755); err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoCgroup, err)
	}
	for _, limit := range limits {
		if err := g.write(limit[0], limit[1]); err != nil {
			return "", errors.Join(err, g.Remove())
		}
	}
	return g, nil
}

// Add moves a process into the group.
func (g Group) Add(pid int) error { return g.write("cgroup.procs", fmt.Sprint(pid)) }

// Command returns one that is in the group from its start, when Go and Spindle read the quota.
func (g Group) Command(command []string) []string {
	return append([]string{"sh", "-c", `echo $$ > "$0" && exec "$@"`, filepath.Join(string(g), "cgroup.procs")}, command...)
}

// Remove deletes the group, once its processes have ended.
func (g Group) Remove() error { return os.Remove(string(g)) }

func (g Group) write(name, text string) error {
	file, err := os.OpenFile(filepath.Join(string(g), name), os.O_WRONLY, 0)
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoCgroup, err)
	}
	return nil
}
