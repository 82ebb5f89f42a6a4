package child

import (
	"fmt"
	"os/exec"

	"golang.org/x/sys/windows"
)

// A processTree is a program and its descendants. One that the program starts in the
// instant before it joins the job escapes.
type processTree struct{ job windows.Handle }

func start(cmd *exec.Cmd) (*processTree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating a job object: %w", err)
	}
	f := &processTree{job}
	if err := cmd.Start(); err != nil {
		f.bury()
		return nil, err
	}
	// This fails if the program has ended already, and then Wait tells how.
	if f.add(cmd.Process.Pid) != nil {
		_ = cmd.Process.Kill()
	}
	return f, nil
}

func (f *processTree) add(pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process) //nolint:errcheck // the handle is valid
	return windows.AssignProcessToJobObject(f.job, process)
}

// interrupt kills, since Windows has no signal for one job.
func (f *processTree) interrupt() { f.kill() }

func (f *processTree) kill() { _ = windows.TerminateJobObject(f.job, 1) }

func (f *processTree) bury() {
	f.kill()
	_ = windows.CloseHandle(f.job)
}
