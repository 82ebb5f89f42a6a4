//go:build !linux

package machine

const lockFile = ""

// cpuLocks is always empty where no worker is pinned.
type cpuLocks struct{}

func openLocks(string, []CPU) cpuLocks     { return cpuLocks{} }
func (cpuLocks) workers([]CPU) map[int]int { return nil }
func (cpuLocks) take([]CPU)                {}
func (cpuLocks) close()                    {}
