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

	"github.com/spindle/spindle/internal/printer"
	"github.com/spindle/spindle/internal/settings"
	"github.com/spindle/spindle/internal/stuck"
)

// StuckAfter sets how long tasks must have been stuck, such as in a cycle of waits,
// before the runtime writes [Runtime.Waits] to standard error. The default is ten
// seconds, and 0 is never. The program goes on either way.
func StuckAfter(d time.Duration) Option {
	return func(c *config) error { return inOption("StuckAfter", c.SetStuckAfter(d)) }
}

// A stuckWatch is a timer that looks for stuck tasks. A worker that goes idle starts
// it if a task waits, and stops it if none does. It also stops once only a task that
// runs could change what it sees.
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
	told    map[stuck.Identity]bool // the culprits of earlier findings; guarded by looking
	doubted stuck.Identity          // the first culprit of the latest finding that a goroutine cast doubt on
}

func (s *stuckWatch) init(rt *Runtime) {
	s.rt = rt
	if rt.config.StuckAfter == settings.Never || rt.config.guest || rt.inBubble {
		return
	}
	s.after, s.told = cmp.Or(rt.config.StuckAfter, settings.DefaultStuckAfter), map[stuck.Identity]bool{}
	s.timer = time.AfterFunc(math.MaxInt64, s.look)
	s.timer.Stop()
}

func (s *stuckWatch) wanted() bool { return s.rt.suspended.Load()+s.blocked.Load() > 0 }

// tend starts or stops the timer, as the waiting tasks require.
func (s *stuckWatch) tend() {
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
	s.looking.Lock()
	defer s.looking.Unlock()
	s.mu.Lock()
	s.armed.Store(false)
	s.mu.Unlock()
	graph := s.rt.waitGraph()
	if len(s.news(graph)) > 0 {
		s.report()
	}
	if !graph.Settled(s.after) {
		s.tend()
	}
}

func (s *stuckWatch) news(graph *stuck.Graph) []stuck.Finding {
	return slices.DeleteFunc(graph.Findings(s.after), func(f stuck.Finding) bool {
		return f.Unproven && f.Culprits[0] == s.doubted || slices.ContainsFunc(f.Culprits, func(id stuck.Identity) bool { return s.told[id] })
	})
}

// report looks a second time, because one look does not see all tasks at once.
func (s *stuckWatch) report() {
	traces := stuck.TakeTraces()
	graph := s.rt.waitGraph()
	news := s.news(graph)
	if len(news) == 0 {
		return
	}
	if news[0].Unproven && !traces.Quiet(graph) {
		s.doubted = news[0].Culprits[0]
		return
	}
	for _, f := range news {
		for _, id := range f.Culprits {
			s.told[id] = true
		}
	}
	tell(fmt.Sprintf("tasks seem stuck, for over %v; the program goes on (SPINDLE_STUCK_AFTER=off silences this)", s.after), graph.Describe(traces))
}

func tell(headline, report string) {
	printer.Tell("spindle: " + headline + "\n" + strings.TrimSuffix(report, "\n"))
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
