package sched

import (
	"math/rand/v2"
	"time"

	"github.com/spindle/spindle/internal/account"
	"github.com/spindle/spindle/internal/fifo"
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
	from  *Task
	f     func(*Task)
	stamp account.Stamp
}

const (
	// batch is the most tasks that a worker moves to its own queue at once.
	batch = 32
	// linger is how long a lone task must have been queued to be stolen. Its owner
	// is often about to take it, and a chain of tasks should stay on one worker.
	linger = int64(300 * time.Nanosecond)
)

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

// steal tries the near workers, then all of them, and then the spares. In each
// group it begins with a random one.
func (w *worker) steal() (j *job, missed bool) {
	var room [6][]*worker // keeps the list off the heap
	groups := room[:0]
	if w.near != nil {
		groups = append(groups, w.near...)
	}
	for _, victims := range append(groups, w.rt.workers, w.rt.spares.list()) {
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

// stealFrom takes the victim's oldest task, and a batch more from a long queue.
// seen says whether the queue had any.
func (w *worker) stealFrom(victim *worker) (j *job, seen bool) {
	top := victim.deque.Top()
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
	// A short queue is the path to a tree's root, whose oldest task is half the work.
	for ; count > 2*batch && stolen < batch; stolen++ {
		var extra *job
		if next, left := top.Look(); left > 0 {
			extra = w.keep(top.Steal(next))
		}
		if extra == nil {
			break
		}
		w.push(extra)
	}
	w.stolenTo.Add(stolen)
	victim.stolenFrom.Add(stolen)
	w.account.Stole(victim.index, stolen)
	return j, true
}

// keep returns a stolen job, unless its worker has just turned to another class.
func (w *worker) keep(j *job) *job {
	if j == nil || !w.rt.classed || j.from.label.class == w.class {
		return j
	}
	j.from.label.class.shelve(j)
	return nil
}
