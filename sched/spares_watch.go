package sched

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
)

const (
	// The watch looks often while it suspects a block, and otherwise ever more rarely.
	quickLook = time.Millisecond
	firstLook = 2 * time.Millisecond
	slowLook  = 10 * time.Millisecond
	// lateLook is the first while rare, short tasks are all there is. An earlier timer than
	// the program's own would wake one more of Go's threads for each.
	lateLook = 20 * time.Millisecond

	// How many looks in a row must find a worker blocked. Go's own locks stop one
	// now and then, and one that waits for the collector seems blocked too.
	looksBesideSpares = 2
	looksForFirst     = 5
	looksInCollection = 16
)

// watch is called by a worker that has stopped being idle.
func (s *spares) watch() {
	if !s.armed.Load() && s.needed() && !s.rt.stopped.Load() && !s.armed.Swap(true) {
		delay := firstLook
		if s.calm.Load() {
			delay = lateLook
		}
		s.timer.Reset(delay)
	}
}

// rest stops the timer for a worker that expects to sleep through the next look.
func (s *spares) rest() {
	if !s.armed.Load() || s.rt.confines || !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	if len(s.members) == 0 && s.timer.Stop() {
		s.interval = 0
		s.calm.Store(true)
		s.armed.Store(false) // the caller is idle, so it will call watch
	}
}

func (s *spares) needed() bool {
	rt := s.rt
	return rt.idle.AllBusy() || rt.confines && rt.idle.Idle() < len(rt.workers)
}

func (s *spares) look() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return
	}
	s.rt.stuck.tend() // no worker may ever go idle again
	s.calm.Store(false)
	start := clock.Now()
	s.rt.sampleHeldBack(cmp.Or(s.interval, firstLook))
	s.interval = min(2*max(s.interval, firstLook), slowLook)
	var survey goruntime.Survey
	s.countBlocked(&survey)
	if s.tend(&survey) {
		s.interval = quickLook
	}
	if len(s.members) > 0 || s.needed() {
		// A look is dear among thousands of spares, or where it needs stack traces.
		s.timer.Reset(max(s.interval, time.Duration(4*(clock.Now()-start))))
		return
	}
	s.interval = 0
	s.armed.Store(false)
	s.watch()
}

// countBlocked gathers the explainer's evidence, whether work is queued or not. It is no
// measure of time: the timer is late while all of Go's processors are busy, so looks favour blocks.
func (s *spares) countBlocked(survey *goruntime.Survey) {
	if goruntime.Collecting() {
		return
	}
	for _, w := range s.rt.workers {
		if r := w.runner.Load(); r == nil || !r.watched.Cheap() && !s.rt.hasWork() {
			continue
		}
		if state, busy := w.state(survey); busy && state != goruntime.Working {
			s.seen++
		}
	}
}

// tend is one look. It reports whether a worker seems blocked while work is queued.
func (s *spares) tend(survey *goruntime.Survey) (suspicious bool) {
	s.prune()
	if s.rt.confines {
		s.unjamSeats(survey)
	}
	return !s.stopped && s.rt.hasWork() && s.cover(survey)
}

// unjamSeats keeps a worker that stays in one task from holding up a capped class.
func (s *spares) unjamSeats(survey *goruntime.Survey) {
	for _, w := range slices.Concat(s.rt.workers, s.list()) {
		w.returnHanded(w.unusedSeats())
		// No spare can join a full class, and its busy workers do not steal.
		if c := w.shownClass.Load(); c != nil && c.cap > 1 && !c.hasSeat() && w.queued() > 0 {
			if state, busy := w.state(survey); busy && state != goruntime.Working {
				w.shelveForBlocked()
			}
		}
	}
}

// cover allows one spare for each worker or spare that is blocked, and starts those
// that are missing. It reports whether any seems blocked.
func (s *spares) cover(survey *goruntime.Survey) (suspicious bool) {
	live := s.live.Load()
	c := s.count(live, survey)
	allowed := c.blocked
	switch {
	case c.waiting > live:
		// If spares keep blocking too, so will the queued tasks: double them. Those in
		// system calls do not count here, for each takes a thread and may be computing.
		allowed += live
	case c.suspicious && c.blocked < live:
		allowed = max(allowed, s.allowed.Load()*3/4) // some may be about to block again
	}
	s.allowed.Store(allowed)
	s.permits.Store(uint64(c.permits))
	if s.rt.needsSpare(c.permits) {
		s.start(min(allowed-live, c.queued))
	}
	return c.suspicious
}

// A census is what one look finds.
type census struct {
	queued     int64
	blocked    int64     // workers and spares that have been so for enough looks
	waiting    int64     // those of them that are in no system call
	suspicious bool      // one is blocked, for however long
	permits    share.Set // the classes that the blocked ones may run
}

func (s *spares) count(live int64, survey *goruntime.Survey) (c census) {
	enough := looksForFirst
	if goruntime.Collecting() {
		enough = looksInCollection
	} else if live > 0 {
		enough = looksBesideSpares
	}
	c.queued = s.rt.queuedOutside()
	for _, w := range slices.Concat(s.rt.workers, s.list()) {
		c.queued += w.queued()
		state, busy := w.state(survey)
		if !busy || state == goruntime.Working {
			w.blockedFor = 0
			continue
		}
		c.suspicious = true
		if w.blockedFor++; w.blockedFor < enough {
			continue
		}
		w.blockedFor = looksInCollection // it stays counted until it moves
		c.blocked++
		c.permits |= w.turns.allowed
		if class := w.shownClass.Load(); class != nil { // a spare passes on no more than it uses
			c.permits |= share.Only(class.number)
		}
		if state == goruntime.Waiting {
			c.waiting++
		}
	}
	return c
}

// state returns what the worker's task is doing, if it has one.
func (w *worker) state(survey *goruntime.Survey) (state goruntime.State, busy bool) {
	if r := w.runner.Load(); r != nil && !w.account.Idle() {
		state = survey.State(r.watched)
		return state, w.runner.Load() == r // else it has only been suspended meanwhile
	}
	return goruntime.Working, false
}

// watchInBubble replaces the timer in a testing/synctest bubble, whose clock stops
// while a goroutine waits for a sync.Mutex. It sleeps as a worker does, and polls
// in real time for as long as work is queued. That also keeps the bubble's clock
// still until every task has started, as it would for goroutines.
func (s *spares) watchInBubble() {
	rt := s.rt
	wanted := func() bool {
		return rt.hasWork() || slices.ContainsFunc(rt.workers, func(w *worker) bool { return w.handed.Load() != 0 })
	}
	for !rt.stopped.Load() {
		rt.idle.BeginSearch()
		rt.idle.Sleep(s.sleeper, wanted)
		rt.idle.EndSearch(rt.hasWork)
		for start := clock.Now(); clock.Now()-start < int64(quickLook) && wanted() && !rt.stopped.Load(); {
			runtime.Gosched()
		}
		s.mu.Lock()
		s.tend(new(goruntime.Survey))
		s.mu.Unlock()
	}
}

// alert wakes watchInBubble for what the sleep protocol tells only certain workers.
func (s *spares) alert() {
	if s.sleeper != nil {
		s.rt.rouse(s.sleeper)
	}
}
