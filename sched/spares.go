package sched

import (
	"cmp"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/account"
	"github.com/spindle/spindle/internal/clock"
	"github.com/spindle/spindle/internal/goroutine"
	"github.com/spindle/spindle/internal/reading"
	"github.com/spindle/spindle/internal/share"
	"github.com/spindle/spindle/internal/sleep"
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
	// now and then, and one that helps the collector seems blocked too.
	looksBesideSpares = 2
	looksForFirst     = 5
	looksInCollection = 16
)

var errSpare = errors.New("it is a spare")

// spares stand in for workers whose tasks block: on a channel, a sync.Mutex, a
// sleep or I/O. A spare is an unpinned worker that ends when it finds no work or
// is no longer needed.
//
// The watch that starts them is a timer, which runs only while no worker is idle
// or spares exist: an idle worker takes queued work by itself. Where a class may
// bar that, it runs while any worker is busy.
//
// Ordering: a worker leaves the idle counts, then reads armed; the watch clears
// armed, then reads the counts. So the watch runs whenever all are busy.
type spares struct {
	rt    *Runtime
	timer *time.Timer
	armed atomic.Bool
	calm  atomic.Bool // a hint: rest has stopped the timer since the latest look

	sleeper sleep.Sleeper // of watchInBubble; nil outside a bubble

	live    atomic.Int64  // started and not retired
	allowed atomic.Int64  // the watch writes it; a spare above it retires
	permits atomic.Uint64 // the classes that blocked workers may run; the watch writes it

	// victims has the workers of members. It is replaced, under mu, before a spare starts.
	victims atomic.Pointer[[]*worker]

	mu       sync.Mutex
	members  []spare // the live ones, and those whose queue or books are still open
	past     reading.Worker
	started  int64
	seen     int64 // workers found blocked, over all looks
	interval time.Duration
	stopped  bool
}

type spare struct {
	*worker
	ledger *account.Ledger
	ended  *atomic.Bool
}

func (s *spares) init(rt *Runtime) {
	s.rt = rt
	s.victims.Store(new([]*worker))
	s.timer = time.AfterFunc(math.MaxInt64, s.look)
	s.timer.Stop()
	if rt.inBubble {
		s.armed.Store(true) // for good; launch starts watchInBubble
		s.sleeper = sleep.NewSleeper()
	}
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
		s.tend(new(goroutine.Survey))
		s.mu.Unlock()
	}
}

// alert wakes watchInBubble for what the sleep protocol tells only certain workers.
func (s *spares) alert() {
	if s.sleeper != nil {
		s.rt.rouse(s.sleeper)
	}
}

func (s *spares) list() []*worker { return *s.victims.Load() }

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
	var survey goroutine.Survey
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
func (s *spares) countBlocked(survey *goroutine.Survey) {
	if goroutine.Collecting() {
		return
	}
	for _, w := range s.rt.workers {
		if r := w.runner.Load(); r == nil || !r.watched.Cheap() && !s.rt.hasWork() {
			continue
		}
		if state, busy := w.state(survey); busy && state != goroutine.Working {
			s.seen++
		}
	}
}

// tend is one look. It reports whether a worker seems blocked while work is queued.
func (s *spares) tend(survey *goroutine.Survey) (suspicious bool) {
	s.prune()
	if s.rt.confines {
		s.unjamSeats(survey)
	}
	return !s.stopped && s.rt.hasWork() && s.cover(survey)
}

// unjamSeats keeps a worker that stays in one task from holding up a capped class.
func (s *spares) unjamSeats(survey *goroutine.Survey) {
	for _, w := range slices.Concat(s.rt.workers, s.list()) {
		w.returnHanded(w.unusedSeats())
		// No spare can join a full class, and its busy workers do not steal.
		if c := w.shownClass.Load(); c != nil && c.cap > 1 && !c.hasSeat() && w.queued() > 0 {
			if state, busy := w.state(survey); busy && state != goroutine.Working {
				w.shelveForBlocked()
			}
		}
	}
}

// cover allows one spare for each worker or spare that is blocked, and starts those
// that are missing. It reports whether any seems blocked.
func (s *spares) cover(survey *goroutine.Survey) (suspicious bool) {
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

func (s *spares) count(live int64, survey *goroutine.Survey) (c census) {
	enough := looksForFirst
	if goroutine.Collecting() {
		enough = looksInCollection
	} else if live > 0 {
		enough = looksBesideSpares
	}
	c.queued = s.rt.queuedOutside()
	for _, w := range slices.Concat(s.rt.workers, s.list()) {
		c.queued += w.queued()
		state, busy := w.state(survey)
		if !busy || state == goroutine.Working {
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
		if state == goroutine.Waiting {
			c.waiting++
		}
	}
	return c
}

// state returns what the worker's task is doing, if it has one.
func (w *worker) state(survey *goroutine.Survey) (state goroutine.State, busy bool) {
	if r := w.runner.Load(); r != nil && !w.account.Idle() {
		state = survey.State(r.watched)
		return state, w.runner.Load() == r // else it has only been suspended meanwhile
	}
	return goroutine.Working, false
}

func (s *spares) start(n int64) {
	if n <= 0 {
		return
	}
	first := len(s.members)
	for range n {
		w := newWorker(s.rt, -1)
		w.initTurns()
		s.members = append(s.members, spare{w, w.account.OpenSpare(), new(atomic.Bool)})
	}
	s.started += n
	s.live.Add(n)
	s.publish()
	for _, m := range s.members[first:] {
		s.rt.threads.Go(func() {
			track := s.rt.config.timeline.Spare()
			defer track.Release()
			m.account.Trace(track)
			m.carry(nil, errSpare, func() {})
			m.ended.Store(true)
		})
	}
}

func (s *spares) publish() {
	victims := make([]*worker, len(s.members))
	for i, m := range s.members {
		victims[i] = m.worker
	}
	s.victims.Store(&victims)
}

// retireSurplus retires w if there are more spares than blocked workers. What is
// in its queue stays there for thieves.
func (s *spares) retireSurplus(w *worker) bool {
	for live := s.live.Load(); live > s.allowed.Load() && !w.retired; live = s.live.Load() {
		w.retired = s.live.CompareAndSwap(live, live-1)
	}
	return w.retired
}

func (s *spares) retire(w *worker) {
	w.retired = true
	s.live.Add(-1)
}

// prune moves the spares that have ended and been emptied into past.
func (s *spares) prune() {
	before := len(s.members)
	s.members = slices.DeleteFunc(s.members, func(m spare) bool {
		if !m.ended.Load() || m.queued() > 0 {
			return false
		}
		s.past.Add(m.read())
		return true
	})
	if len(s.members) < before {
		s.publish()
	}
}

// stop returns when no more spares will start.
func (s *spares) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.timer.Stop()
}

func (s *spares) read(into *reading.Pool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	into.Spares, into.SparesStarted, into.SeenBlocked = s.past, s.started, s.seen
	for _, m := range s.members {
		figures := m.read()
		into.Spares.Add(figures)
		into.Spares.Queued += figures.Queued
		if figures.Active {
			into.SparesActive++
		}
	}
}

// read returns the spare's counts. Its times are left out: the time rows are about
// the workers, one of which is blocked for as long.
func (m spare) read() *reading.Worker {
	books, _ := m.ledger.Read()
	figures := &books[0]
	m.readCounts(figures)
	figures.Times, figures.IdleCaused = reading.Times{}, nil
	for name, named := range figures.Named {
		named.Task = 0
		figures.Named[name] = named
	}
	for name, class := range figures.Classes {
		class.Task = 0
		figures.Classes[name] = class
	}
	return figures
}
