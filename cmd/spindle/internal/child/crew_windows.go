package child

import (
	"os"
	"os/exec"
	"sync"
)

// A Crew is several programs that run side by side.
type Crew struct{ families sync.Map }

// NewCrew returns an empty crew. It outlives this process if that is killed.
func NewCrew(string) *Crew { return new(Crew) }

// Run starts cmd and calls started. It then waits, and kills cmd's descendants.
func (c *Crew) Run(cmd *exec.Cmd, started func()) error {
	f, err := start(cmd)
	if err != nil {
		return err
	}
	defer f.bury()
	c.families.Store(f, nil)
	defer c.families.Delete(f)
	started()
	return cmd.Wait()
}

// Signal passes on only [os.Kill]: the console sends Ctrl-C to every program itself.
func (c *Crew) Signal(s os.Signal) {
	for f := range c.families.Range {
		if s == os.Kill {
			f.(*family).kill()
		}
	}
}

// AllStopped is false, since Windows has no signal that stops a program.
func (c *Crew) AllStopped() bool { return false }

// Close has nothing to do.
func (c *Crew) Close() {}
