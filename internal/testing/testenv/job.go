package testenv

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// RunJob runs main as the n processes of a job, as [NewChild] runs one.
// They must all succeed. It returns locality 0's standard output.
func RunJob(t *testing.T, n int, main func(), args ...string) string {
	t.Helper()
	var children []*Child
	for range n {
		// No loaded machine may make a locality seem lost.
		children = append(children, NewChild(t, main, append([]string{"--threads=2", "--bind=none", "--failure-time=10m"}, args...)...))
	}
	rendezvous, outcomes := filepath.Join(t.TempDir(), "job"), make([]Outcome, n)
	var group sync.WaitGroup
	for rank, child := range children {
		child.Env = append(child.Env, fmt.Sprint("SPINDLE_RANK=", rank), fmt.Sprint("SPINDLE_SIZE=", n),
			"SPINDLE_RENDEZVOUS="+rendezvous)
		group.Go(func() { outcomes[rank] = child.Outcome(t) })
	}
	group.Wait()
	for rank, outcome := range outcomes {
		require.Zero(t, outcome.Status, "locality %d: %s", rank, outcome.Stderr)
	}
	return outcomes[0].Stdout
}
