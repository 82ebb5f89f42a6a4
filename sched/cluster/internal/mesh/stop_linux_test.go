package mesh_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// stop returns once every thread of the child stands still.
func stop(t *testing.T, child *testenv.Child) {
	require.NoError(t, child.Process.Signal(syscall.SIGSTOP))
	var status syscall.WaitStatus
	_, err := syscall.Wait4(child.Process.Pid, &status, syscall.WUNTRACED, nil)
	require.NoError(t, err)
	require.True(t, status.Stopped())
}

func TestAStoppedLocalityLearnsThatItIsLostAndDoesNoMore(t *testing.T) {
	t.Parallel()
	config := func(rank int, url string) mesh.Config {
		c := patient(rank, 3, url)
		c.FailureTime = quick
		return c
	}
	for _, stopped := range []int{0, 2} {
		t.Run(strconv.Itoa(stopped), func(t *testing.T) {
			t.Parallel()
			child := testenv.NewChild(t, func() {
				m := must(mesh.Join(context.Background(), config(stopped, os.Getenv("MESH_TEST_URL"))))
				m.Handle(mesh.Actions, func(int, []byte) { fmt.Println("acted") })
				m.OnLost(func(_ int, cause error) {
					if cause != m.Err() { //nolint:errorlint // the very same
						fmt.Println("blamed another:", cause)
					}
				})
				fmt.Fprintln(os.Stderr, "joined")
				<-m.Done()
				fmt.Println(m.Leave(context.Background()))
			})
			url := jobtest.Server(t, server.Options{}).ClientURL()
			child.Env = append(child.Env, "MESH_TEST_URL="+url)
			joined := make(chan *mesh.Mesh)
			for _, rank := range []int{1, 2 - stopped} {
				go func() {
					m, err := mesh.Join(t.Context(), config(rank, url))
					assert.NoError(t, err)
					joined <- m
				}()
			}
			child.AwaitStderr(t, "joined")
			others := []*mesh.Mesh{next(t, joined), next(t, joined)}
			for _, m := range others {
				defer m.Abort(nil)
				if m.Post(stopped, mesh.Job, nil) == nil { // which opens the link
					testenv.Await(t, "the link", func() bool { return m.Traffic().Queued == 0 })
				}
			}
			stop(t, child)
			for _, m := range others {
				_ = m.Post(stopped, mesh.Actions, nil) // on a slow machine it is lost already
			}
			for _, m := range others {
				require.ErrorIs(t, awaitLoss(t, m, stopped), mesh.ErrLost)
			}
			require.NoError(t, child.Process.Signal(syscall.SIGCONT))
			require.Regexp(t, fmt.Sprintf(`^locality %d is lost: .*\n$`, stopped), child.Outcome(t).Stdout)
			if stopped != 0 {
				requireConnected(t, others...)
				require.NoError(t, jobtest.Leave(others))
			}
		})
	}
}

func TestAStallOfTheWholeJobLosesNobody(t *testing.T) {
	t.Parallel()
	child := testenv.NewChild(t, func() {
		woken := make(chan os.Signal, 1)
		signal.Notify(woken, syscall.SIGUSR1)
		job := jobtest.Job(t, 3, jobtest.FailureTime(quick))
		// So that the stall finds the server in the middle of a write.
		job[0].Handle(mesh.Actions, func(int, []byte) {})
		announce := sync.OnceFunc(func() { fmt.Fprintln(os.Stderr, "joined") })
		for len(woken) == 0 && job[1].Send(t.Context(), 0, mesh.Actions, noise()) == nil {
			if job[0].Traffic().Received.Messages > 0 {
				announce()
			}
		}
		requireConnected(t, job...)
		fmt.Println(jobtest.Leave(job), job[0].Lost(1), job[0].Lost(2))
	})
	child.AwaitStderr(t, "joined")
	stop(t, child)
	time.Sleep(quick) // the stall itself
	require.NoError(t, child.Process.Signal(syscall.SIGCONT))
	require.NoError(t, child.Process.Signal(syscall.SIGUSR1))
	require.Equal(t, "<nil> <nil> <nil>\n", child.Outcome(t).Stdout)
}
