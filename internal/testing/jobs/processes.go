// Package jobs runs a test's main function as a job of several processes.
package jobs

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/launch"
	"github.com/spindle/spindle/internal/testing/testenv"
)

// Processes runs main as the n processes of a job, as [testenv.NewChild] runs one.
// They must all succeed. It returns locality 0's standard output.
func Processes(t *testing.T, n int, main func(), args ...string) string {
	t.Helper()
	var children []*testenv.Child
	for range n {
		// No loaded machine may make a locality seem lost.
		children = append(children, testenv.NewChild(t, main, append([]string{"--threads=2", "--bind=none", "--failure-time=10m"}, args...)...))
	}
	rendezvous, outcomes := filepath.Join(t.TempDir(), "job"), make([]testenv.Outcome, n)
	var group sync.WaitGroup
	for rank, child := range children {
		child.Env = append(child.Env, fmt.Sprint(launch.RankVariable, "=", rank), fmt.Sprint(launch.SizeVariable, "=", n),
			launch.RendezvousVariable+"="+rendezvous)
		group.Go(func() { outcomes[rank] = child.Outcome(t) })
	}
	group.Wait()
	for rank, outcome := range outcomes {
		require.Zero(t, outcome.Status, "locality %d: %s", rank, outcome.Stderr)
	}
	return outcomes[0].Stdout
}
