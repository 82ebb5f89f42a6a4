package child

import (
	"bytes"
	"fmt"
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

// apart gives a program a group of its own, and has it die with the thread that starts it.
func apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func openOrphanage() orphanage {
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
	for _, p := range processes() {
		if p.parent == os.Getpid() {
			pids = append(pids, p.id)
		}
	}
	return pids
}

// stoppedGroups returns the groups that hold a process which a signal has
// stopped. One that a debugger has stopped has another state.
func stoppedGroups() (groups []int) {
	for _, p := range processes() {
		if p.state == 'T' {
			groups = append(groups, p.group)
		}
	}
	return groups
}

type process struct {
	id, parent, group int
	state             rune
}

func processes() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The line is "PID (NAME) STATE PARENT GROUP ...", and NAME may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		p := process{id: id}
		if _, err := fmt.Sscanf(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " %c %d %d", &p.state, &p.parent, &p.group); err == nil {
			all = append(all, p)
		}
	}
	return all
}
