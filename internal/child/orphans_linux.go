package child

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// An orphanage makes this process the parent of each descendant whose own
// parent ends, so that it finds those that have left the process group.
type orphanage struct {
	// strangers were children before: a shell hands them down when it execs.
	strangers []int
}

func openOrphanage(attr *syscall.SysProcAttr) orphanage {
	attr.Pdeathsig = syscall.SIGKILL
	adopt(1)
	return orphanage{children()}
}

// close kills and reaps the orphans, a generation at a time.
func (o orphanage) close() {
	defer adopt(0)
	for found := true; found; {
		found = false
		for _, pid := range children() {
			if slices.Contains(o.strangers, pid) || unix.Kill(pid, unix.SIGKILL) != nil {
				continue
			}
			_, _ = unix.Wait4(pid, nil, 0, nil) // if it is interrupted, the next round tries again
			found = true
		}
	}
}

func adopt(on uintptr) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, on, 0, 0, 0) // without it, the group is still killed
}

func children() (pids []int) {
	if unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == unix.ECHILD {
		return nil
	}
	self := strconv.Itoa(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The line is "PID (NAME) STATE PARENT ...", and NAME may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && string(fields[1]) == self {
			pids = append(pids, pid)
		}
	}
	return pids
}
