package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/launch"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
)

func TestAJobIsNoSuccessIfItsTasksSawTheCancellationFirst(t *testing.T) {
	givenUp := errors.New("the caller gave up")
	ctx, cancel := testenv.WithUnheardCancel(t.Context())
	require.ErrorIs(t, cluster.Run(ctx, nil, func(*sched.Task) error {
		cancel(givenUp)
		return nil
	}), givenUp)
}

func TestMainAloneEndsAsSchedMainDoes(t *testing.T) {
	for name, c := range map[string]struct {
		action func(*sched.Task) error
		flag   string
		status int
		text   string
	}{
		"success":  {func(*sched.Task) error { return nil }, "--print-counters", 0, "/idle-rate,"},
		"error":    {func(*sched.Task) error { return errDeclared }, "--threads=1", 1, "on locality 0: out of stock"},
		"panic":    {blowUp, "--threads=1", 2, "blowUp"},
		"bad time": {nil, "--failure-time=0s", 2, "above zero"},
		"password": {nil, "--nats-url=nats://me:opensesame@127.0.0.1:1", 2, "may hold no password"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := testenv.NewChild(t, func() {
				cluster.Main(func(t *sched.Task) error {
					play.Apply(t, 0, scriptOf(c.action))
					return nil
				})
			}, c.flag).Outcome(t)
			assert.Equal(t, c.status, got.Status)
			assert.Contains(t, got.Stdout+got.Stderr, c.text)
			assert.NotContains(t, got.Stdout+got.Stderr, "opensesame")
		})
	}
}

// pair runs main as the two processes of a job.
func pair(t *testing.T, main func(), args ...string) (outcomes [2]testenv.Outcome) {
	var children [2]*testenv.Child
	for rank := range children {
		children[rank] = testenv.NewChild(t, main, args...)
	}
	file := filepath.Join(t.TempDir(), "job")
	for rank, child := range children {
		child.Env = append(child.Env, "GOMAXPROCS=", fmt.Sprint(launch.RankVariable, "=", rank), launch.SizeVariable+"=2",
			launch.RendezvousVariable+"="+file, "SPINDLE_FAILURE_TIME=10m")
		child.AwaitStderr(t, "")
	}
	for rank, child := range children {
		outcomes[rank] = child.Outcome(t)
	}
	return outcomes
}

var (
	describeProcess = cluster.NewAction("describe process", func(t *sched.Task, _ struct{}) ([2]int, error) {
		return [2]int{engine.Workers(t.Context()), runtime.GOMAXPROCS(0)}, nil
	})
	hang = cluster.NewAction("hang", func(t *sched.Task, _ struct{}) (struct{}, error) {
		if cluster.Here(t.Context()) == 1 {
			t.Fail(errDeclared)
		}
		select {}
	})
)

func TestProcessesThatShareCPUsDivideThemAndKeepPsForMessages(t *testing.T) {
	t.Parallel()
	for _, got := range pair(t, func() {
		cpus := runtime.GOMAXPROCS(0)
		cluster.Main(func(root *sched.Task) error {
			all, err := describeProcess.Everywhere(root.Context(), struct{}{})
			if err == nil && (all[0][0]+all[1][0] != max(cpus, 2) || all[0][1] <= all[0][0] || all[1][1] <= all[1][0]) {
				err = fmt.Errorf("%d CPUs gave these workers and Ps: %v", cpus, all)
			}
			return err
		})
		fmt.Println("Ps restored:", cpus == runtime.GOMAXPROCS(0))
	}) {
		require.Zero(t, got.Status, got.Stderr)
		assert.Contains(t, got.Stdout, "Ps restored: true")
	}
}

func TestRunLeavesGOMAXPROCSAlone(t *testing.T) {
	t.Parallel()
	for _, got := range pair(t, func() {
		cpus := runtime.GOMAXPROCS(0)
		fmt.Println(cluster.Run(context.Background(), nil, func(root *sched.Task) error {
			all, err := describeProcess.Everywhere(root.Context(), struct{}{})
			if err == nil && (all[0][1] != cpus || all[1][1] != cpus) {
				err = fmt.Errorf("%d CPUs gave these workers and Ps: %v", cpus, all)
			}
			return err
		}))
	}) {
		assert.Equal(t, "<nil>\n", got.Stdout, got.Stderr)
	}
}

var refuse = cluster.NewAction("refuse", func(*sched.Task, int) (struct{}, error) { return struct{}{}, errDeclared })

func TestEachFailureOfAnApplyOutsideAnyRunGoesToAHandlerThatMayWait(t *testing.T) {
	t.Parallel()
	got := pair(t, func() {
		var declared, others atomic.Int64
		cluster.Main(func(*sched.Task) error {
			return sched.Default().Apply(func(t *sched.Task) {
				_ = sched.Sleep(t.Context(), 20*time.Millisecond) // a chance for the job to end early
				for i := range 10 {
					refuse.Apply(t, 1, i)
				}
			})
		}, sched.OnFailure(func(err error) {
			if square, _ := squareOf.Call(context.Background(), 1, 3); square == 9 && errors.Is(err, errDeclared) {
				declared.Add(1)
			} else {
				others.Add(1)
			}
		}))
		fmt.Println(declared.Load(), others.Load())
	})
	assert.Equal(t, "10 0\n", got[0].Stdout, got[0].Stderr)
	assert.Equal(t, "0 0\n", got[1].Stdout, got[1].Stderr)
}

func TestEveryProcessOfAFailedJobExitsAlthoughItsTasksHang(t *testing.T) {
	t.Parallel()
	got := pair(t, func() {
		cluster.Main(func(root *sched.Task) error {
			hang.Apply(root, 0, struct{}{})
			hang.Apply(root, 1, struct{}{})
			return nil
		})
	}, "--threads=1")
	assert.Equal(t, 1, got[0].Status)
	assert.Contains(t, got[0].Stderr, "after the job failed: on locality 1: out of stock")
	assert.Equal(t, 1, got[1].Status)
	assert.Contains(t, got[1].Stderr, "on locality 1: out of stock")
}

func TestLocalitiesThatCannotMeetSayWhatIsMissing(t *testing.T) {
	t.Parallel()
	got := testenv.NewChild(t, func() {
		_, _ = os.Setenv(launch.RankVariable, "1"), os.Setenv(launch.SizeVariable, "2")
		cluster.Main(func(*sched.Task) error { return nil })
	}).Outcome(t)
	assert.Equal(t, 2, got.Status)
	assert.Contains(t, got.Stderr, "--rendezvous=FILE")
}
