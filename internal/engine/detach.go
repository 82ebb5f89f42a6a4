package engine

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

// A task that blocks on something that is not Spindle's is detached: its worker goes on with a
// new carrier, and the task goes on as a plain goroutine, with a handle like a captured one.
//
// Noticing a block takes the monitor a millisecond or more. So while blocks are frequent, a worker
// starts its tasks detached, and each costs what a goroutine costs.

// detached is a runner's state while it has no worker. Whoever takes the worker writes it.
type detached struct {
	shownHold atomic.Pointer[Hold] // for the monitor
	external  *measure.External    // nil once the task has been counted
	permit    *class               // the capped class in which it holds a permit, or would if it did not wait
	granted   chan struct{}        // tells it that it has that again
	blocked   int64                // makes blockedTime go on from one probe to the next
	omitted   bool
}

// blocking is what a worker has learnt of how its tasks wait.
type blocking struct {
	credit    int       // how many more tasks to start detached
	started   []*Runner // those of the current round
	round     int       // how many to start before it lets them run
	blockedAt int64     // when a task of its was last seen blocked
	ended     int64     // the pool's detachedEnded, when it was last taken
	convoy    wait.Lock // set by a task that has joined a long queue there
	gcYields  gcYields

	isolations int // see race.go
}

const (
	// A start on a goroutine costs about a thousandth of a block that the monitor must notice.
	creditPerBlock = 64
	maxCredit      = 256
	maxRound       = 128
	// frequent is the time between two blocks below which more are expected.
	frequent = int64(50 * time.Millisecond)
)

// take is the monitor's try to take the worker from r. stopped is as for the guard's Take.
func (w *Worker) take(r *Runner, expectMore bool, stopped func() bool) {
	hold := r.shownHold.Load()
	hold.taking.Lock()
	defer hold.taking.Unlock()
	if !hold.Take(func() bool { return w.runner.Load() == r && r.shownHold.Load() == hold && stopped() }) {
		return
	}
	b, now := &w.blocking, clock.Now()
	if expectMore && b.blockedAt != 0 && now-b.blockedAt < frequent {
		b.credit = creditPerBlock
	}
	b.blockedAt, b.ended = now, w.pool.detachedEnded.Load()
	hold.inlinedTaken = w.detach(r)
}

// giveUpWorker detaches a task that is bound to its thread, and so cannot be suspended.
func (r *Runner) giveUpWorker() {
	r.Hold.inlinedTaken = r.Worker.detach(r)
	r.noticeDetached()
}

// detach parts the worker from r. The caller holds the worker, and does not afterwards.
func (w *Worker) detach(r *Runner) (inlinedTaken int64) {
	p, l := w.pool, w.label
	p.handoffs.Add(1)
	_, blocked := w.probe.Sums()
	w.probe.Follow(goruntime.Goroutine{})
	r.external = p.ledger.BeginExternal(r.self, l.name, true, w.account.Interrupt(clock.Now()))
	r.blocked += blocked - r.external.Blocked()
	if r.left = w; w.class.cap > 0 {
		r.permit = w.passPermit()
	}
	return w.start()
}

func (r *Runner) noticeDetached() {
	hold := r.Hold
	hold.taking.Lock()
	defer hold.taking.Unlock()
	r.external.Count(0, 0, hold.Inlined.Load()-hold.inlinedTaken)
	r.releaseHandle()
	r.Worker, r.Hold, r.Task = nil, nil, &r.Label().handle
}

// finishDetached ends the runner's task, and with it the runner.
func (r *Runner) finishDetached() {
	l := r.Label()
	r.endMeasuring()
	r.returnPermit()
	r.pool.detachedEnded.Add(1)
	r.label.Store(nil)
	if r.fiber != nil && !r.fiber.CanSuspend() {
		r.fiber.PassThreadLock()
	}
	l.scope.release(1)
}

func (r *Runner) endMeasuring() {
	if r.external != nil {
		r.external.End(!r.omitted)
		r.external, r.omitted = nil, false
	}
}

func (r *Runner) relabelDetached(l *Label) {
	if l.name != r.Label().name {
		r.external.Rename(l.name)
	}
	r.label.Store(l)
	r.Task = &l.handle
	r.Release()
}

// startsDetached runs j on a goroutine of its own, and reports so, if tasks are likely to block.
func (w *Worker) startsDetached(j *Job) bool {
	b, c := &w.blocking, w.class
	if b.credit == 0 {
		return false
	}
	now, backlog := clock.Now(), w.Deque.Len()+c.injector.Len()
	switch {
	case now-b.blockedAt > frequent:
		b.credit, b.started = 0, nil
		return false
	case j.stamp&measure.Marked != 0, // a detached task forks through a new task, which must therefore get a worker
		w.pool.reserved && backlog < batch, // the program wants its tasks on these CPUs
		c.cap > 0 && !c.takePermit():
		return false
	}
	w.dequeued(j)
	r := &Runner{pool: w.pool}
	if r.left = w; c.cap > 0 {
		r.permit = c
	}
	b.credit--
	b.started = append(b.started, r)
	go r.runDetached(j)
	if len(b.started) >= b.round || b.credit == 0 || backlog == 0 {
		runtime.Gosched()
		b.review(w.pool.detachedEnded.Load(), clock.Now())
	}
	return true
}

func (r *Runner) runDetached(j *Job) {
	r.beginExternal(j.Label, j.Label.measureExternal(true))
	r.applyProfile()
	returned := false
	defer r.unregister()
	defer func() {
		if !returned {
			r.failed(recover())
		}
		r.finishDetached()
	}()
	if goruntime.Race {
		j = r.isolated(j)
	}
	j.Run(j, r)
	returned = true
}

// review learns from the tasks of a round, which have had their chance to run. One that waits at
// a mutex is no reason to start more while others get through: they would only lengthen the queue.
func (b *blocking) review(ended, now int64) {
	var survey goruntime.Survey
	blocked, computing := 0, 0
	for _, r := range b.started {
		switch {
		case r.Label() == nil || r.Parked(): // it has ended, has yet to start, or waits in Spindle
		case !r.self.Visible():
			blocked++
		default:
			switch survey.State(r.self) {
			case goruntime.Parked, goruntime.Woken, goruntime.InSyscall:
				blocked++
			case goruntime.Running, goruntime.Preempted, goruntime.InCoroutine:
				computing++
			case goruntime.ParkedAtMutex:
				if ended == b.ended {
					blocked++
				}
			}
		}
	}
	if blocked > 0 {
		b.credit, b.blockedAt = min(b.credit+blocked*creditPerBlock, maxCredit), now
	}
	if blocked > 4*computing {
		b.round = min(2*b.round+1, maxRound)
	} else if computing > 0 {
		b.round /= 2
	}
	clear(b.started)
	b.started = b.started[:0]
}
