package sched

import (
	"math/rand/v2"
	"time"

	"github.com/spindle/spindle/internal/spin"
)

// work is a task to start, a task to resume, or neither.
type work struct {
	job    *job
	resume *runner
}

func (found work) any() bool { return found != work{} }

// A submission is a task from a goroutine that is no worker.
type submission struct {
	scope *scope
	f     func(*Task)
}

const (
	// batch is the most tasks that a worker moves to its own queue at once.
	batch = 32
	// linger is how long a lone task must have been queued to be stolen. Its owner
	// is often about to take it, and a chain of tasks should stay on one worker.
	linger = int64(300 * time.Nanosecond)
)

func (w *worker) push(j *job) {
	w.deque.Push(j)
	w.rt.idle.Notify()
}

func (w *worker) closureJob(s submission) *job {
	return newJob(w, s.scope, callClosure, s.f)
}

// find waits for work. It returns none when the runtime has stopped.
//
// Suspended tasks that are ready come first, for they hold stacks and perhaps
// locks. Then come the worker's own tasks, the newest first; then those from
// outside; then those of other workers, the oldest first.
func (w *worker) find(now int64) work {
	if w.crowdedLock != nil {
		w.holdBack()
	}
	if j := w.takeOverdue(now); j != nil {
		return work{job: j}
	}
	if r := w.takeReady(); r != nil {
		return work{resume: r}
	}
	if j := w.deque.Pop(); j != nil {
		return work{job: j}
	}
	w.fairness.reset()
	if found, _ := w.lookAround(); found.any() {
		return found
	}
	return w.search()
}

// lookAround tries every queue but the worker's own, once. If it gets nothing,
// missed says whether there was work that someone else got.
func (w *worker) lookAround() (found work, missed bool) {
	rt := w.rt
	if r := w.takeReady(); r != nil {
		return work{resume: r}, false
	}
	if j := w.takeSubmissions(int(rt.inbox.Len())/len(rt.workers) + 1); j != nil {
		return work{job: j}, false
	}
	start := rand.IntN(len(rt.workers))
	for i := range rt.workers {
		victim := rt.workers[(start+i)%len(rt.workers)]
		j, seen := w.stealFrom(victim)
		if j != nil {
			return work{job: j}, false
		}
		missed = missed || seen
	}
	return work{}, missed
}

func (w *worker) takeReady() *runner {
	var r [1]*runner
	w.rt.ready.TryTake(r[:])
	return r[0]
}

// takeSubmissions takes up to n tasks from outside. It returns the oldest, and
// queues the others so that they follow in order.
func (w *worker) takeSubmissions(n int) *job {
	if w.rt.inbox.Len() == 0 {
		return nil
	}
	var taken [batch]submission
	if n = w.rt.inbox.TryTake(taken[:min(n, batch)]); n == 0 {
		return nil
	}
	for i := n - 1; i > 0; i-- {
		w.push(w.closureJob(taken[i]))
	}
	return w.closureJob(taken[0])
}

// stealFrom takes the victim's oldest task, and a batch more from a long queue.
// seen says whether the queue had any.
func (w *worker) stealFrom(victim *worker) (j *job, seen bool) {
	top := victim.deque.Top()
	oldest, count := top.Look()
	if count == 0 {
		return nil, false
	}
	if count == 1 {
		spin.For(linger)
	}
	if j = top.Steal(oldest); j == nil {
		return nil, true
	}
	stolen := int64(1)
	// A short queue is the path to a tree's root, whose oldest task is half the work.
	for ; count > 2*batch && stolen < batch; stolen++ {
		var extra *job
		if next, left := top.Look(); left > 0 {
			extra = top.Steal(next)
		}
		if extra == nil {
			break
		}
		w.push(extra)
	}
	w.stolenTo.Add(stolen)
	victim.stolenFrom.Add(stolen)
	return j, true
}
