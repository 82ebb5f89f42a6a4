package sched

import (
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/engine/sleep"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/reading"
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
	ledger *measure.Ledger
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

func (s *spares) list() []*worker { return *s.victims.Load() }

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
