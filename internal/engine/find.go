package engine

import (
	"math/rand/v2"
	"time"

	"github.com/spindle/spindle/internal/engine/fifo"
	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure/clock"
)

// work is a task to start, a task to resume, or neither.
type work struct {
	job    *Job
	resume *Runner
}

func (found work) any() bool { return found != work{} }

const (
	// batch is the most tasks that a worker moves to its own deque at once.
	batch = 32
	// linger is how long a lone task must have been queued to be stolen. Its owner
	// is often about to take it, and a chain of tasks should stay on one worker.
	linger = int64(300 * time.Nanosecond)
	// gatherFor is the least time between a worker's visits to a producer that keeps ahead of it.
	// Taking tiny tasks one by one would make the two fight for the injector.
	gatherFor = int64(5 * time.Microsecond)
)

// find waits for work. It returns none when the pool has stopped.
//
// Suspended tasks that are ready come first, for they hold stacks and perhaps locks. Then come
// the worker's own tasks, the newest first; then those from outside; then those of other
// workers, the oldest first; last, those that yielded. Where there are classes, that is the
// order within the one whose turn it is.
func (w *Worker) find() work {
	if w.blocking.convoy != nil {
		w.throttle()
	}
	if now := clock.Now(); w.turns == nil || !w.turnIsOver(now) {
		if found := w.takeOwn(now); found.any() {
			return found
		}
		w.account.Misses.Inc()
		w.fairness.reset()
		if n := w.class.injector.Len(); n > 0 && n < batch {
			w.idling.gathered = spin.For(w.idling.gathered + gatherFor - now)
		}
	}
	if found, _ := w.lookAround(); found.any() {
		return found
	}
	return w.search()
}

// takeOwn returns what needs no search.
func (w *Worker) takeOwn(now int64) work {
	if found := w.takeOverdue(now); found.any() {
		return found
	}
	if r := takeOne(&w.resumable.ready); r != nil {
		return work{resume: r}
	}
	return work{job: w.Deque.Pop()}
}

// lookAround tries every other queue, once. If it gets nothing, missed says
// whether there was work that someone else got.
func (w *Worker) lookAround() (found work, missed bool) {
	if w.turns != nil {
		return w.lookInClasses()
	}
	return w.lookInClass()
}

func (w *Worker) lookInClass() (found work, missed bool) {
	if r := takeOne(&w.resumable.ready); r != nil {
		return work{resume: r}, false
	}
	if j := w.takeStashed(); j != nil {
		return work{job: j}, false
	}
	if j := w.takeInjected(int(w.class.injector.Len())/len(w.pool.workers) + 1); j != nil {
		return work{job: j}, false
	}
	j, missed := w.steal()
	if j != nil {
		return work{job: j}, false
	}
	return work{resume: takeOne(&w.resumable.yielded)}, missed
}

func takeOne[T any](q *fifo.Queue[*T]) *T {
	var item [1]*T
	q.TryTake(item[:])
	return item[0]
}

// takeInjected takes up to n tasks from outside. It returns the oldest, and queues the others
// so that they follow in order.
func (w *Worker) takeInjected(n int) *Job {
	if w.class.injector.Len() == 0 {
		return nil
	}
	var taken [batch]*Job
	if n = w.class.injector.TryTake(taken[:min(n, batch)]); n > 0 {
		w.lease.injected.Add(1)
	}
	for i := n - 1; i > 0; i-- {
		w.push(taken[i])
	}
	return taken[0]
}

// steal tries the near workers, and then all. In each group it begins with a random one.
func (w *Worker) steal() (j *Job, missed bool) {
	for _, victims := range w.near {
		start := int(rand.Uint32() >> 2)
		for i := range victims {
			j, seen := w.stealFrom(victims[(start+i)%len(victims)])
			if j != nil {
				return j, false
			}
			missed = missed || seen
		}
	}
	return nil, missed
}

// stealFrom takes the victim's oldest task, and a batch more from a long deque.
// seen says whether the deque had any.
func (w *Worker) stealFrom(victim *Worker) (j *Job, seen bool) {
	top := victim.Deque.Top()
	oldest, count := top.Look()
	if count == 0 || victim == w || !victim.isIn(w.class) {
		return nil, false
	}
	if count == 1 {
		spin.For(linger)
	}
	if j = w.keep(top.Steal(oldest)); j == nil {
		return nil, true
	}
	stolen := int64(1)
	// A short deque is the path to a tree's root, whose oldest task is half the work.
	for ; count > 2*batch && stolen < batch; stolen++ {
		var extra *Job
		if next, left := top.Look(); left > 0 {
			extra = w.keep(top.Steal(next))
		}
		if extra == nil {
			break
		}
		w.push(extra)
	}
	w.idling.steals++
	w.account.Stole(&victim.account, victim.Index, stolen)
	return j, true
}
