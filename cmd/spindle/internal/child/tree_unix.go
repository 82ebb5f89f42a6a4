//go:build unix

package child

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// A processTree is a program and its descendants.
type processTree struct {
	leader  *os.Process
	orphans orphanage
}

func start(cmd *exec.Cmd) (*processTree, error) {
	cmd.SysProcAttr = apart()
	orphans := openOrphanage()
	if err := cmd.Start(); err != nil {
		orphans.close()
		return nil, err
	}
	return &processTree{cmd.Process, orphans}, nil
}

// interrupt prefers SIGINT, after which "go run" still removes its files.
func (f *processTree) interrupt() {
	if signal.Ignored(os.Interrupt) { // the program has inherited that
		f.signal(syscall.SIGTERM)
	} else {
		f.signal(syscall.SIGINT)
	}
}

func (f *processTree) kill() {
	f.signal(syscall.SIGKILL)
	_ = f.leader.Kill() // it may have left its group, or ended
}

// bury is for when the leader has been waited for.
func (f *processTree) bury() {
	f.signal(syscall.SIGKILL)
	f.orphans.close()
}

func (f *processTree) signal(s syscall.Signal) {
	_ = syscall.Kill(-f.leader.Pid, s) // the group may be empty
}
