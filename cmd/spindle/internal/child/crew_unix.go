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

// A Crew is several programs that run side by side. The process must start no
// other child while it has one.
type Crew struct {
	orphans orphanage
	keeper  *exec.Cmd // nil on a system without a shell
	news    io.WriteCloser

	mu     sync.Mutex
	groups []int // of the programs that have not ended
}

// NewCrew returns an empty crew. If this process is killed, so is the crew, and
// the directory scratch is removed.
func NewCrew(scratch string) *Crew {
	c := &Crew{orphans: openOrphanage()}
	keeper := exec.Command("/bin/sh", "-c", keeperScript, "spindle-keeper", scratch)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if news, err := keeper.StdinPipe(); err == nil && keeper.Start() == nil {
		c.keeper, c.news = keeper, news
	}
	return c
}

// Run starts cmd from the calling thread, whose CPU mask it inherits, and calls
// started. It then waits, and kills the rest of cmd's process group.
func (c *Crew) Run(cmd *exec.Cmd, started func()) error {
	runtime.LockOSThread() // see [apart]
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = apart()
	if err := cmd.Start(); err != nil {
		return err
	}
	group := cmd.Process.Pid
	c.update(func() { c.groups = append(c.groups, group) })
	started()
	err := cmd.Wait()
	_ = syscall.Kill(-group, syscall.SIGKILL) // it is usually empty
	c.update(func() { c.groups = slices.DeleteFunc(c.groups, func(g int) bool { return g == group }) })
	return err
}

func (c *Crew) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	if c.keeper != nil {
		var line strings.Builder
		for _, group := range c.groups {
			fmt.Fprintf(&line, " %d", -group)
		}
		fmt.Fprintln(c.news, line.String())
	}
}

// Signal sends s to every program and its group.
func (c *Crew) Signal(s os.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, group := range c.groups {
		if syscall.Kill(-group, s.(syscall.Signal)) != nil { // the program has left its group, or just ended
			_ = syscall.Kill(group, s.(syscall.Signal))
		}
	}
}

// AllStopped reports whether a signal has stopped every program that has not
// ended, or a process in its group. Only Linux tells.
func (c *Crew) AllStopped() bool {
	stopped := stoppedGroups()
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.groups) > 0 && !slices.ContainsFunc(c.groups, func(g int) bool { return !slices.Contains(stopped, g) })
}

// Close kills what the programs left behind. Every Run must have returned.
func (c *Crew) Close() {
	if c.keeper != nil {
		_ = c.keeper.Process.Kill() // it may have been killed already
		_ = c.keeper.Wait()
	}
	c.orphans.close()
}
