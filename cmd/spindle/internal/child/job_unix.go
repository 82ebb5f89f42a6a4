//go:build unix

package child

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// keeperScript outlives a parent that gets SIGKILL, and then cleans up for it.
// Each line of its input lists the groups that are alive, and $1 is a directory.
const keeperScript = `while read -r line; do groups=$line; done; kill -s KILL -- $groups; rm -rf -- "$1"`

// A Job is several programs that run side by side. The process must start no
// other child while it has one.
type Job struct {
	orphans orphanage
	keeper  *exec.Cmd // nil on a system without a shell
	news    io.WriteCloser

	mu     sync.Mutex
	groups []int // of the programs that have not ended
}

// NewJob returns an empty job. If this process is killed, so is the job, and
// the directory scratch is removed.
func NewJob(scratch string) *Job {
	j := &Job{orphans: openOrphanage()}
	keeper := exec.Command("/bin/sh", "-c", keeperScript, "spindle-keeper", scratch)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if news, err := keeper.StdinPipe(); err == nil && keeper.Start() == nil {
		j.keeper, j.news = keeper, news
	}
	return j
}

// Run starts cmd from the calling thread, whose CPU mask it inherits, and calls
// started. It then waits, and kills the rest of cmd's process group.
func (j *Job) Run(cmd *exec.Cmd, started func()) error {
	runtime.LockOSThread() // see [apart]
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = apart()
	if err := cmd.Start(); err != nil {
		return err
	}
	group := cmd.Process.Pid
	j.update(func() { j.groups = append(j.groups, group) })
	started()
	err := cmd.Wait()
	_ = syscall.Kill(-group, syscall.SIGKILL) // it is usually empty
	j.update(func() { j.groups = slices.DeleteFunc(j.groups, func(g int) bool { return g == group }) })
	return err
}

func (j *Job) update(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
	if j.keeper != nil {
		var line strings.Builder
		for _, group := range j.groups {
			fmt.Fprintf(&line, " %d", -group)
		}
		fmt.Fprintln(j.news, line.String())
	}
}

// Signal sends s to every program and its group.
func (j *Job) Signal(s os.Signal) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, group := range j.groups {
		if syscall.Kill(-group, s.(syscall.Signal)) != nil { // the program has left its group, or just ended
			_ = syscall.Kill(group, s.(syscall.Signal))
		}
	}
}

// AllStopped reports whether a signal has stopped every program that has not
// ended, or a process in its group. Only Linux tells.
func (j *Job) AllStopped() bool {
	stopped := stoppedGroups()
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.groups) > 0 && !slices.ContainsFunc(j.groups, func(g int) bool { return !slices.Contains(stopped, g) })
}

// Close kills what the programs left behind. Every Run must have returned.
func (j *Job) Close() {
	if j.keeper != nil {
		_ = j.keeper.Process.Kill() // it may have been killed already
		_ = j.keeper.Wait()
	}
	j.orphans.close()
}
