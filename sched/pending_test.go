package sched_test

import (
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

// One worker runs the tasks in turn, so their waits lie between the work before each and their own clocks.
func TestTheWaitInQueuesIsMeasuredInEach(t *testing.T) {
	const tasks, length = 20, 500 * time.Microsecond
	for name, play := range map[string]func(*testing.T, *sched.Runtime, *queueWaits){
		"own queue": inOwnQueue, "from outside": inTheInbox, "resumed": untilResumed,
	} {
		t.Run(name, func(t *testing.T) {
			rt, q := open(t, 1), &queueWaits{tasks: tasks, length: length}
			play(t, rt, q)
			require.NoError(t, rt.Close())
			requireBetween(t, length*(tasks-1)/2, total(t, rt.Snapshot().Since(q.before), "wait-time/pending"), time.Duration(q.sum.Load()/tasks))
		})
	}
}
