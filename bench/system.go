package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
)

type machine struct {
	CPU      string `json:"cpu"`
	CPUs     int    `json:"cpus"`
	Platform string `json:"platform"`
	Go       string `json:"go"`
}

func describeMachine() machine {
	return machine{
		CPU:      cmp.Or(procField("/proc/cpuinfo", "model name"), "unknown CPU"),
		CPUs:     runtime.NumCPU(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Go:       runtime.Version(),
	}
}

// peakBytes returns the most memory that has been resident, or 0 if unknown.
// Getrusage will not do: its figure can be the parent's, kept across exec.
func peakBytes() int64 {
	kilobytes, err := strconv.ParseInt(strings.TrimSuffix(procField("/proc/self/status", "VmHWM"), " kB"), 10, 64)
	if err != nil {
		return 0
	}
	return kilobytes * 1024
}

// procField returns the first value for a key in a file of "key: value" lines, or "".
func procField(path, key string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (m machine) String() string {
	return fmt.Sprintf("%s, %d CPUs, %s, %s", m.CPU, m.CPUs, m.Platform, m.Go)
}
