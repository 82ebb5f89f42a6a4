package gather

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

var patient = Times{Prompt: testenv.Patience, Grace: testenv.Patience, Last: testenv.Patience}

// A fake is a locality whose one worker has finished as many tasks as the test says.
type fake struct {
	*Service
	tasks atomic.Int64
}

func (f *fake) snapshot() *counters.Snapshot {
	p := &reading.Process{Pools: []reading.Pool{{Name: "default", Workers: []reading.Worker{{Tasks: f.tasks.Load()}}}}}
	return reading.Seal[counters.Snapshot](p)
}

// startJob gives each locality 10 tasks more than the one before.
func startJob(t *testing.T, n int, times Times) (job []*fake) {
	t.Parallel()
	for rank, m := range jobtest.Job(t, n) {
		f := &fake{Service: Start(m, func() *reading.Network { return new(reading.Network) }, times)}
		f.tasks.Store(int64(10 * (rank + 1)))
		f.Serve(f.snapshot)
		job = append(job, f)
	}
	return job
}

func tasksIn(s *counters.Snapshot) (tasks []float64, err error) {
	samples, err := s.Select("/threads{locality#*/total/total}/count/cumulative")
	for _, sample := range samples {
		tasks = append(tasks, sample.Value)
	}
	return tasks, err
}

func requireTasks(t *testing.T, s *counters.Snapshot, reason string, want ...float64) {
	t.Helper()
	tasks, err := tasksIn(s)
	require.Equal(t, want, tasks, err)
	if reason == "" {
		require.NoError(t, err)
		return
	}
	require.ErrorIs(t, err, counters.ErrUnavailable)
	require.ErrorContains(t, err, reason)
}

func TestEveryLocalityGetsCurrentFiguresOfAll(t *testing.T) {
	job := startJob(t, 3, patient)
	var group sync.WaitGroup
	for i := range 6 {
		group.Go(func() {
			next := (i + 1) % 3
			for range 10 {
				atLeast := job[next].tasks.Add(1)
				tasks, err := tasksIn(job[i%3].Gather(t.Context()))
				if assert.NoError(t, err) {
					assert.GreaterOrEqual(t, tasks[next], float64(atLeast))
				}
			}
		})
	}
	group.Wait()
	requireTasks(t, job[2].Gather(t.Context()), "", 30, 40, 50)
}

func TestAKilledLocalityEndsTheWait(t *testing.T) {
	job := startJob(t, 3, patient)
	job[1].Serve(nil) // it never answers
	got := make(chan *counters.Snapshot)
	go func() { got <- job[0].Gather(t.Context()) }()
	jobtest.Kill(job[1].mesh)
	requireTasks(t, <-got, "locality#1 was not read: locality 1 is lost", 10, 30)
	job[2].Finish(true)
	job[0].Finish(true)
	requireTasks(t, job[0].Sample(), "locality 1 is lost", 10, 30)
}

func TestAFrozenLocalityHoldsUpOnePrint(t *testing.T) {
	job := startJob(t, 2, Times{Prompt: 10 * time.Millisecond, Last: 10 * time.Millisecond})
	jobtest.Freeze(job[1].mesh)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("enough"))
	requireTasks(t, job[0].Gather(ctx), "it has not answered: enough", 10)
	requireTasks(t, job[0].Sample(), "it was given 10ms", 10)

	job[0].times.Prompt = 10 * testenv.Patience
	requireTasks(t, job[0].Sample(), "an earlier request either", 10)
	jobtest.Thaw(job[1].mesh)
	requireTasks(t, job[0].Gather(t.Context()), "", 10, 20)
	requireTasks(t, job[0].Sample(), "", 10, 20)

	jobtest.Freeze(job[1].mesh)
	job[0].Finish(true)
	requireTasks(t, job[0].Sample(), "it was given 10ms", 10)
}

func TestTheLastReadingWaitsForTheEndOfWork(t *testing.T) {
	job := startJob(t, 4, patient)
	job[2].Finish(false) // it was not given the flag, and is asked later
	job[3].Finish(true)
	requireTasks(t, job[0].Gather(t.Context()), "", 10, 20, 30, 40)
	jobtest.Kill(job[3].mesh) // its last reading stays good

	var group sync.WaitGroup
	group.Go(func() { job[0].Finish(true) })
	testenv.Await(t, "locality 1 has been asked", func() bool {
		job[1].mu.Lock()
		defer job[1].mu.Unlock()
		return job[1].grace != nil
	})
	job[1].tasks.Add(5)
	job[1].Finish(false)
	group.Wait()
	requireTasks(t, job[0].Sample(), "", 10, 25, 30, 40)
}

func TestWorkThatNeverEndsIsReadAsItStands(t *testing.T) {
	job := startJob(t, 2, Times{Grace: time.Millisecond, Last: testenv.Patience})
	job[0].Finish(true)
	requireTasks(t, job[0].Sample(), "", 10, 20)
}

func TestBadMessagesDoNoHarm(t *testing.T) {
	job := startJob(t, 2, patient)
	post := func(message []byte) { require.NoError(t, job[1].mesh.Post(0, mesh.Counters, message)) }
	post([]byte{answer})
	post(header(200, 1))
	post(append(header(answer, 1<<60), "stale for ever"...))
	requireTasks(t, job[0].Gather(t.Context()), "", 10, 20)

	post(append(header(last, 0), "\x1b[2J"...))
	requireTasks(t, job[0].Gather(t.Context()), "its answer is malformed", 10)
}
