package sched_test

import (
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

// queueWaits is what some tasks have measured of their own time in a queue.
type queueWaits struct {
	tasks  int
	length time.Duration // of each
	before *counters.Snapshot

	sum, started atomic.Int64
}

// start is the whole of a task.
func (q *queueWaits) start(_ *sched.Task, queuedAt time.Duration) {
	q.sum.Add(int64(time.Since(epoch) - queuedAt))
	if q.started.Add(1); q.length > 0 {
		testenv.Burn(q.length)
	}
}

func (q *queueWaits) spawn(rt *sched.Runtime, task *sched.Task) {
	q.before = rt.Snapshot()
	start := q.start
	for range q.tasks {
		sched.Apply(task, start, time.Since(epoch))
	}
}

func inOwnQueue(t *testing.T, rt *sched.Runtime, q *queueWaits) {
	run(t, rt, func(task *sched.Task) { q.spawn(rt, task) })
}

func untilStolen(t *testing.T, rt *sched.Runtime, q *queueWaits) {
	run(t, rt, func(task *sched.Task) {
		q.spawn(rt, task)
		holdUntil(func() bool { return q.started.Load() == int64(q.tasks) })
	})
}

func inTheInbox(t *testing.T, rt *sched.Runtime, q *queueWaits) {
	var done sync.WaitGroup
	done.Add(q.tasks)
	release := occupy(t, rt, 1)
	q.before = rt.Snapshot()
	for range q.tasks {
		queuedAt := time.Since(epoch)
		assert.NoError(t, rt.Apply(func(task *sched.Task) {
			q.start(task, queuedAt)
			done.Done()
		}))
	}
	release()
	done.Wait()
}

func untilResumed(t *testing.T, rt *sched.Runtime, q *queueWaits) {
	var event lock.Event
	var setAt time.Duration
	end := begin(t, rt, func(task *sched.Task) {
		for range q.tasks {
			task.Apply(func(task *sched.Task) {
				assert.NoError(t, event.Wait(task.Context()))
				q.start(task, setAt)
			})
		}
	})
	awaitSuspended(t, rt, int64(q.tasks))
	release := occupy(t, rt, 1)
	q.before, setAt = rt.Snapshot(), time.Since(epoch)
	event.Set()
	release()
	end()
}

func TestTheWaitInQueuesAgreesWithTheTasksOwnClocks(t *testing.T) {
	const (
		few, long = 20, 500 * time.Microsecond
		tolerance = 0.05
		agreeing  = 3 // tries; a stall of the machine may spoil any number of others
	)
	tiny := max(testenv.Tasks(200_000), 8000) // fewer would give too few samples
	for name, c := range map[string]struct {
		workers, tasks int
		length         time.Duration
		play           func(*testing.T, *sched.Runtime, *queueWaits)
	}{
		"own queue":          {1, few, long, inOwnQueue},
		"stolen":             {2, few, long, untilStolen},
		"from outside":       {1, few, long, inTheInbox},
		"resumed":            {1, few, long, untilResumed},
		"tiny, own queue":    {1, tiny, 0, inOwnQueue},
		"tiny, from outside": {1, tiny / 4, 0, inTheInbox},
	} {
		t.Run(name, func(t *testing.T) {
			var off []float64
			for agreed, deadline := 0, time.Now().Add(testenv.Patience); agreed < agreeing; {
				require.True(t, time.Now().Before(deadline), "the counter was off by %.2f", off[:min(len(off), 20)])
				rt, q := open(t, c.workers), &queueWaits{tasks: c.tasks, length: c.length}
				c.play(t, rt, q)
				require.NoError(t, rt.Close())
				own := float64(q.sum.Load()) / float64(c.tasks)
				gap := float64(total(t, rt.Snapshot().Since(q.before), "wait-time/pending"))/own - 1
				if off = append(off, gap); math.Abs(gap) < tolerance {
					agreed++
				}
			}
			t.Logf("the counter was off by %+.3f", off)
		})
	}
}
