package engine

import (
	"runtime"
	"slices"
	"time"

	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
)

const (
	// A block must be seen in this many looks in a row. While the collector marks, it may be a wait for that.
	blockedLooks    = 2
	collectingLooks = 10
	// rescueAfter is how long a pool with queued work may go without a sign of progress before a task is
	// taken to be in a busy wait. It doubles each time, since the tasks may just be long.
	rescueAfter = int64(2 * time.Second)
)

// A sight is what one look of the monitor has found.
type sight struct {
	open      bool // a runtime has work
	busy      bool // a worker is not idle
	computing bool // and its task is not blocked
	suspect   bool // a worker is blocked, and wanted
	taken     bool
}

// watching is what the monitor keeps about a pool.
type watching struct {
	workers        []watched
	rescuePatience int64
	rescuedAt      int64 // the pool's detachedEnded, when that was last reset
	lookedAt       int64
	detachedEnded  int64 // the pool's, when a worker was last taken
}

// watched is what it has seen of a worker.
type watched struct {
	runner           *Runner
	serial, progress int64
	progressedAt     int64
	state            goruntime.State
	blockedFor       int // looks
}

// watch takes the workers whose tasks are blocked, where other work is waiting for them.
func (p *Pool) watch(seen *sight, survey *goruntime.Survey, now int64) {
	v := &p.watching
	p.sampleHeldBack(now - v.lookedAt)
	v.lookedAt = now
	seen.busy = seen.busy || p.idle.Idle() < len(p.workers)
	computing := 0
	for i, w := range p.workers {
		if w.observe(&v.workers[i], survey) {
			v.workers[i].progressedAt = now
		}
		if s := &v.workers[i]; s.runner != nil && s.state <= goruntime.InCoroutine {
			computing++
		}
	}
	for i, w := range p.workers {
		s := &v.workers[i]
		if s.runner == nil || !s.blocked(computing) {
			s.blockedFor, seen.computing = 0, seen.computing || s.runner != nil
			continue
		}
		p.seenBlocked.Add(1)
		switch s.blockedFor++; {
		case !w.isWanted():
		case s.blockedFor < blockedLooks || s.blockedFor < collectingLooks && goruntime.Collecting():
			seen.suspect = true
		default:
			ended := p.detachedEnded.Load()
			w.take(s.runner, s.state != goruntime.ParkedAtMutex || ended == v.detachedEnded, s.runner.isOffCPU)
			v.detachedEnded, s.blockedFor, s.progressedAt, seen.taken = ended, 0, now, true
		}
	}
	p.rescue(now)
}

// observe reports whether the worker has moved on since the look before. It leaves the runner
// nil unless that is in the program's code.
func (w *Worker) observe(s *watched, survey *goruntime.Survey) (progressed bool) {
	before, r := *s, w.runner.Load()
	*s = watched{blockedFor: before.blockedFor, progressedAt: before.progressedAt}
	if r == nil {
		return true
	}
	hold := r.shownHold.Load()
	if hold.Inside() {
		return true
	}
	s.runner, s.serial, s.progress = r, r.note.Serial.Load(), hold.Inlined.Load()+hold.steps.Load()
	sameTask := r == before.runner && s.serial == before.serial
	if r.self.Visible() || sameTask && (w.isWanted() || before.state != goruntime.Running || goruntime.Computing() <= 0) { // or the world would stop for nothing
		s.state = survey.State(r.self)
	}
	if s.state == goruntime.ParkedAtMutex && !sameTask {
		s.blockedFor = 0 // the mutex is being passed on, and more tasks would only queue at it
	}
	w.returnHanded(^share.Set(0))
	return !sameTask || s.progress != before.progress
}

// blocked is given how many of the pool's tasks seem to compute.
func (s *watched) blocked(computing int) bool {
	switch s.state {
	case goruntime.InSyscall:
		return s.runner.self.SleepsInKernel()
	case goruntime.InCoroutine: // the iterator is a goroutine that cannot be seen, but it is counted if it runs
		return goruntime.Computing() < computing
	}
	return s.state >= goruntime.Parked
}

func (r *Runner) isOffCPU() bool {
	return !r.self.Visible() || new(goruntime.Survey).State(r.self) != goruntime.Running
}

// isWanted reports whether there is work that w could take, and that no idle worker will.
func (w *Worker) isWanted() bool { return slices.ContainsFunc(w.pool.classes, w.isWantedIn) }

func (w *Worker) isWantedIn(c *class) bool {
	switch {
	case c.homes != nil && c.homes[w.Index].len() > 0:
		return true
	case !c.hasPermit(): // the workers of a full class may never get to the tasks behind a blocked one
		return w.isIn(c) && w.queued() > 0
	case c.confinedTo == nil:
		return w.Idle.AllBusy() && c.hasWork()
	}
	return c.confinedTo[w.idling.sleeper] && c.idlers.Load() == 0 && c.hasWork()
}

// rescue takes one worker from a task that may be spinning for a queued one, as a goroutine can.
func (p *Pool) rescue(now int64) {
	v := &p.watching
	if ended := p.detachedEnded.Load(); v.rescuePatience == 0 || ended != v.rescuedAt {
		v.rescuePatience, v.rescuedAt = rescueAfter, ended
	}
	moves := func(w *Worker) bool { return now-v.workers[w.Index].progressedAt <= v.rescuePatience }
	for _, w := range p.workers {
		if moves(w) {
			continue
		}
		for _, c := range p.classes {
			others := func(other *Worker) bool {
				return (c.confinedTo == nil || c.confinedTo[other.idling.sleeper]) && moves(other)
			}
			if r := v.workers[w.Index].runner; w.isWantedIn(c) && (c.homes != nil || !slices.ContainsFunc(p.workers, others)) {
				w.take(r, false, func() bool { r.self.Barrier(); return true })
				v.workers[w.Index].progressedAt, v.rescuePatience = now, 2*v.rescuePatience
				return
			}
		}
	}
}

// detachAll takes every worker that has a task, and reports whether there was none.
func (p *Pool) detachAll() bool {
	for _, w := range p.workers {
		if r := w.runner.Load(); r != nil && !r.shownHold.Load().Inside() {
			w.take(r, false, r.isOffCPU)
		}
	}
	return p.idle.Asleep() == len(p.workers)
}

// watchInBubble stands in for the monitor in a synctest bubble, where a timer would move the clock. It
// sleeps as a worker does, so it is woken for work that no worker is free for, and then spins.
func (p *Pool) watchInBubble() {
	wanted := func() bool {
		return p.hasWork() || slices.ContainsFunc(p.workers, func(w *Worker) bool { return w.handed.Load() != 0 || w.isWanted() })
	}
	for !p.stopped.Load() {
		p.idle.BeginSearch()
		p.idle.Sleep(p.watcher, wanted)
		p.idle.EndSearch(p.hasWork)
		for start := clock.Now(); clock.Now()-start < int64(confirmAfter) && wanted() && !p.stopped.Load(); {
			runtime.Gosched()
		}
		p.watch(new(sight), new(goruntime.Survey), clock.Now())
	}
}

// alertWatcher wakes watchInBubble for what the sleep protocol tells only certain workers.
func (p *Pool) alertWatcher() {
	if p.watcher != nil {
		p.wake(p.watcher)
	}
}
