package sched

import (
	"github.com/spindle/spindle/internal/engine/fifo"
	"github.com/spindle/spindle/internal/measure"
)

// work is a task to start, a task to resume, or neither.
type work struct {
	job    *job
	resume *runner
}

func (found work) any() bool { return found != work{} }

// A submission is a task from a goroutine that is no worker.
type submission struct {
	from  *Task
	f     func(*Task)
	stamp measure.Stamp
}

// batch is the most tasks that a worker moves to its own queue at once.
const batch = 32

// surplus is how many queued tasks are enough to offer to thieves.
const surplus = 3

// hasSurplus reports whether queueing more would be of no use to anyone.
func (w *worker) hasSurplus() bool {
	return w.deque.Len() >= surplus && (w.rt.idle.AllBusy() || w.class.barsIdlers())
}

// reclaim takes back a job of the worker's scope that nobody has started, so that
// the running task can do it in place.
func (w *worker) reclaim(j *job) bool {
	taken := w.deque.Extract(j)
	if w.deque.Len() > 0 {
		w.class.notify() // some were out of sight
	}
	if taken {
		w.credits++
	}
	return taken
}

func (w *worker) closureJob(s submission) *job {
	j := newJob(w, s.from, callClosure, s.f)
	j.stamp = s.stamp
	return j
}

// find waits for work. It returns none when the worker should end.
//
// Suspended tasks that are ready come first, for they hold stacks and perhaps
// locks. Then come the worker's own tasks, the newest first; then those from
// outside; then those of other workers, the oldest first; last, those that yielded.
// Where there are classes, that is the order within the one whose turn it is.
func (w *worker) find(now int64) work {
	if w.isSpare() && w.rt.spares.retireSurplus(w) {
		return work{}
	}
	if w.crowdedLock != nil {
		w.holdBack()
	}
	if !w.rt.classed || !w.turnIsOver(now) {
		if found := w.takeOwn(now); found.any() {
			return found
		}
		w.misses.Inc()
		w.fairness.reset()
	}
	if found, _ := w.lookAround(); found.any() {
		return found
	}
	if w.isSpare() {
		return w.searchAsSpare()
	}
	return w.search()
}

// takeOwn returns what needs no search.
func (w *worker) takeOwn(now int64) work {
	if found := w.takeOverdue(now); found.any() {
		return found
	}
	if r := takeRunner(&w.resumable.ready); r != nil {
		return work{resume: r}
	}
	return work{job: w.deque.Pop()}
}

// lookAround tries every other queue, once. If it gets nothing, missed says
// whether there was work that someone else got.
func (w *worker) lookAround() (found work, missed bool) {
	if w.rt.classed {
		return w.lookInClasses()
	}
	return w.lookInClass()
}

func (w *worker) lookInClass() (found work, missed bool) {
	if r := takeRunner(&w.resumable.ready); r != nil {
		return work{resume: r}, false
	}
	if j := w.takeShelved(); j != nil {
		return work{job: j}, false
	}
	if j := w.takeSubmissions(int(w.class.inbox.Len())/len(w.rt.workers) + 1); j != nil {
		return work{job: j}, false
	}
	j, missed := w.steal()
	if j != nil {
		return work{job: j}, false
	}
	return work{resume: takeRunner(&w.resumable.yielded)}, missed
}

func takeRunner(q *fifo.Queue[*runner]) *runner {
	var r [1]*runner
	q.TryTake(r[:])
	return r[0]
}

// takeSubmissions takes up to n tasks from outside. It returns the oldest, and
// queues the others so that they follow in order.
func (w *worker) takeSubmissions(n int) *job {
	if w.class.inbox.Len() == 0 {
		return nil
	}
	var taken [batch]submission
	if n = w.class.inbox.TryTake(taken[:min(n, batch)]); n == 0 {
		return nil
	}
	for i := n - 1; i > 0; i-- {
		w.push(w.closureJob(taken[i]))
	}
	return w.closureJob(taken[0])
}
