package child

import (
	"os"
	"os/exec"
	"sync"
)

// A Job is several programs that run side by side.
type Job struct{ trees sync.Map }

// NewJob returns an empty job. It outlives this process if that is killed.
func NewJob(string) *Job { return new(Job) }

// Run starts cmd and calls started. It then waits, and kills cmd's descendants.
func (j *Job) Run(cmd *exec.Cmd, started func()) error {
	f, err := start(cmd)
	if err != nil {
		return err
	}
	defer f.bury()
	j.trees.Store(f, nil)
	defer j.trees.Delete(f)
	started()
	return cmd.Wait()
}

// Signal passes on only [os.Kill]: the console sends Ctrl-C to every program itself.
func (j *Job) Signal(s os.Signal) {
	for f := range j.trees.Range {
		if s == os.Kill {
			f.(*processTree).kill()
		}
	}
}

// AllStopped is false, since Windows has no signal that stops a program.
func (j *Job) AllStopped() bool { return false }

// Close has nothing to do.
func (j *Job) Close() {}
