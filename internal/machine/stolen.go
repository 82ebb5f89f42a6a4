package machine

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	tick        = int64(10 * time.Millisecond) // USER_HZ is 100 on every architecture of Go
	stealColumn = 7                            // after the name of the CPU
)

var errNoSteal = errors.New("/proc/stat does not have it")

// StolenTime adds up what a hypervisor has taken since the first reading. It goes
// CPU by CPU, so that the total is right when the process is given other CPUs.
type StolenTime struct {
	Total int64         // nanoseconds
	ticks map[int]int64 // by CPU, at the last reading
}

// Read adds what has been stolen from cpus since the last call.
func (s *StolenTime) Read(root fs.FS, cpus []int) error {
	text, err := fs.ReadFile(root, "proc/stat")
	if err != nil {
		return err
	}
	ticks := make(map[int]int64, len(cpus))
	for line := range strings.Lines(string(text)) {
		line, found := strings.CutPrefix(line, "cpu")
		if !found {
			break
		}
		name, columns, _ := strings.Cut(line, " ")
		cpu, err := strconv.Atoi(name)
		if err != nil || !slices.Contains(cpus, cpu) {
			continue
		}
		words := strings.Fields(columns)
		if len(words) <= stealColumn {
			return errNoSteal
		}
		if ticks[cpu], err = strconv.ParseInt(words[stealColumn], 10, 64); err != nil {
			return errNoSteal
		}
	}
	if len(ticks) == 0 {
		return errNoSteal
	}
	for cpu, now := range ticks {
		if before, known := s.ticks[cpu]; known {
			s.Total += max(0, now-before) * tick
		}
	}
	s.ticks = ticks
	return nil
}
