package sched

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/wait/stuck"
)

// StuckAfter sets how long tasks must have been stuck, such as in a cycle of waits,
// before the runtime writes [Runtime.Waits] to standard error. The default is ten
// seconds, and 0 is never. The program goes on either way.
func StuckAfter(d time.Duration) Option {
	return option(func(c *setup) error { return inOption("StuckAfter", c.SetStuckAfter(d)) })
}

// A stuckWatch is a timer that looks for stuck tasks. A worker that goes idle, or the
// spares' watch if none does, starts it if a task waits, and stops it if none does.
// It also rests once only a task that runs could change what it sees.
//
// Ordering: a task is counted as waiting, then its worker reads armed; whoever
// clears armed then reads the count, or looks at the tasks.
type stuckWatch struct {
	rt      *Runtime
	after   time.Duration // 0 if the watch is off
	blocked atomic.Int64  // tasks that wait without leaving their worker

	mu    sync.Mutex
	armed atomic.Bool // written under mu
	timer *time.Timer

	looking sync.Mutex
	judge   *stuck.Judge // guarded by looking
}

// resting has the watches that may have stopped while their tasks wait. A task of any
// runtime may complete a fault, so any worker that goes idle starts them again.
//
// Ordering: a watch joins, then looks at the tasks; a task moves, then its worker reads any.
var resting struct {
	mu      sync.Mutex
	any     atomic.Bool // written under mu
	watches []*stuckWatch
}

func (s *stuckWatch) init(rt *Runtime) {
	s.rt = rt
	if rt.config.StuckAfter == config.Never || rt.config.guest || rt.inBubble {
		return
	}
	s.after = cmp.Or(rt.config.StuckAfter, config.DefaultStuckAfter)
	s.judge = stuck.NewJudge(s.after, rt.waitGraph)
	s.timer = time.AfterFunc(math.MaxInt64, s.look)
	s.timer.Stop()
}

func (s *stuckWatch) wanted() bool { return s.rt.suspended.Load()+s.blocked.Load() > 0 }

// tend is called when tasks have moved.
func (s *stuckWatch) tend() {
	s.adjust()
	if !resting.any.Load() || s.rt.inBubble { // a bubble's clock is not that of their timers
		return
	}
	resting.mu.Lock()
	defer resting.mu.Unlock()
	for _, other := range resting.watches {
		other.adjust()
	}
	resting.watches = nil
	resting.any.Store(false)
}

// adjust starts or stops the timer, as the waiting tasks require.
func (s *stuckWatch) adjust() {
	if s.after == 0 || s.wanted() == s.armed.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	wasArmed := s.armed.Swap(false)
	if !s.wanted() {
		s.timer.Stop()
		return
	}
	if s.armed.Store(true); !wasArmed {
		s.timer.Reset(s.after / 2)
	}
}

func (s *stuckWatch) look() {
	teller := &s.rt.head.stuck // for all pools, so that nothing is told twice
	teller.looking.Lock()
	defer teller.looking.Unlock()
	s.mu.Lock()
	s.armed.Store(false)
	s.mu.Unlock()
	s.rest()
	report, again := teller.judge.Look()
	if report != "" {
		tell(fmt.Sprintf("tasks seem stuck, for over %v; the program goes on (SPINDLE_STUCK_AFTER=off silences this)", s.after), report)
	}
	if again {
		s.adjust()
	}
}

func (s *stuckWatch) rest() {
	resting.mu.Lock()
	defer resting.mu.Unlock()
	if !s.rt.stopped.Load() && !slices.Contains(resting.watches, s) {
		resting.watches = append(resting.watches, s)
		resting.any.Store(true)
	}
}

func tell(headline, printed string) {
	report.Tell("spindle: " + headline + "\n" + strings.TrimSuffix(printed, "\n"))
}

// tellWaitsOnSignal serves the signal that asks for [Runtime.Waits], until stop is called.
func (rt *Runtime) tellWaitsOnSignal() (stop func()) {
	if waitsSignal == nil {
		return func() {}
	}
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, waitsSignal)
	go func() {
		for range requests {
			tell("who waits for what", rt.Waits())
		}
	}()
	return func() {
		signal.Stop(requests)
		close(requests)
	}
}
