package main

import (
	"io/fs"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/machine"
)

// idleSeconds returns for how long the CPUs that we may use have been idle, where Linux tells.
func idleSeconds() (idle float64, known bool) {
	cpus, err := machine.Allowed()
	stat, statErr := fs.ReadFile(machine.Root(), "proc/stat")
	if err != nil || statErr != nil {
		return 0, false
	}
	const idleColumn, ioWaitColumn, ticksPerSecond = 4, 5, 100
	for line := range strings.Lines(string(stat)) {
		words := strings.Fields(line)
		if len(words) <= ioWaitColumn || !strings.HasPrefix(line, "cpu") {
			break
		}
		if cpu, err := strconv.Atoi(words[0][len("cpu"):]); err == nil && slices.Contains(cpus, cpu) {
			for _, word := range words[idleColumn : ioWaitColumn+1] {
				ticks, _ := strconv.ParseFloat(word, 64) // 0 for what is no number
				idle += ticks / ticksPerSecond
			}
		}
	}
	return idle, idle > 0 // gVisor gives zeros
}

// cpuLimit returns how many CPUs the mask and the quota allow us, and so our children.
func cpuLimit() float64 {
	limit := float64(runtime.NumCPU())
	if group, err := machine.Find(machine.Root()); err == nil {
		if quota, err := group.Quota(); err == nil && quota > 0 {
			return min(limit, quota)
		}
	}
	return limit
}
