package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var errNoCgroup = errors.New("cannot make a cgroup with a CPU quota")

// A quotaGroup is the directory of a cgroup that the suite has made. It lies
// below the suite's own, whose limits therefore hold, and which is never changed.
type quotaGroup string

func newQuotaGroup(cpus float64) (quotaGroup, error) {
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
		return "", errNoCgroup
	}
	g := quotaGroup(filepath.Join(parent, fmt.Sprint("spindle-planted-", os.Getpid())))
	if err := os.Mkdir(string(g), 0o755); err != nil {
		return "", fmt.Errorf("%w: %w", errNoCgroup, err)
	}
	for _, limit := range limits {
		if err := g.write(limit[0], limit[1]); err != nil {
			return "", errors.Join(err, g.remove())
		}
	}
	return g, nil
}

func (g quotaGroup) add(pid int) error { return g.write("cgroup.procs", fmt.Sprint(pid)) }
func (g quotaGroup) remove() error     { return os.Remove(string(g)) }

func (g quotaGroup) write(name, text string) error {
	file, err := os.OpenFile(filepath.Join(string(g), name), os.O_WRONLY, 0)
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errNoCgroup, err)
	}
	return nil
}
