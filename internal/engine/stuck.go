package engine

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
	"github.com/spindle/spindle/internal/wait/stuck"
)

// A stuckWatch is what the monitor keeps to report a runtime's stuck tasks.
type stuckWatch struct {
	rt       *Runtime
	after    time.Duration // 0 if it is off
	judge    *stuck.Judge
	nextLook int64
	toldAt   atomic.Int64
	judging  atomic.Bool
}

func (s *stuckWatch) init(rt *Runtime, after time.Duration) {
	s.rt, s.after, s.judge = rt, after, stuck.NewJudge(after, rt.waitGraph)
}

func (s *stuckWatch) tasksWait() bool {
	for _, p := range s.rt.pools {
		if p.suspended.Load() > 0 {
			return true
		}
	}
	return false
}

// tend returns the time until the monitor should call it again.
func (s *stuckWatch) tend(now int64) time.Duration {
	switch {
	case s.after == 0:
		return time.Hour
	case !s.tasksWait():
		s.nextLook = now + int64(s.after/2)
	case now >= s.nextLook && !s.judging.Swap(true):
		s.nextLook = now + int64(s.after/2)
		go func() { // it can take long, and standard error may be blocked
			defer s.judging.Store(false)
			if report := s.judge.Look(); report != "" {
				s.tell(fmt.Sprintf("tasks seem stuck, for over %v", s.after), report)
			}
		}()
	}
	return max(s.after/2, firstPause)
}

func (s *stuckWatch) tell(headline, report string) {
	s.toldAt.Store(clock.Now())
	fmt.Fprintf(os.Stderr, "spindle: %s; the program goes on (SPINDLE_STUCK_AFTER=off silences this)\n%s\n", headline, strings.TrimSuffix(report, "\n"))
}

// tellDeadlock is called when nothing in the process can run. It reports whether all has been said.
// Go itself reports that, once the monitor rests, but not under Main, whose signals might wake the program.
func (s *stuckWatch) tellDeadlock(asleepFor time.Duration) bool {
	rt := s.rt
	if a := rt.unrecovered.Load(); a != nil && rt.abort != nil && !a.stopped.Load() && stuck.TakeTraces().Asleep() {
		rt.abort(a.rung)
	}
	switch {
	case s.after == 0 || rt.abort == nil && !s.tasksWait():
		return true
	case s.judging.Load():
		return false
	case s.toldAt.Load() > clock.Now()-int64(asleepFor):
		return true
	case asleepFor < s.after || asleepFor < s.after+s.after/2+dozePause && s.tasksWait() && s.after < time.Second:
		return false
	}
	traces := stuck.TakeTraces()
	if !traces.Asleep() {
		return false
	}
	s.tell("all goroutines are asleep, and only a signal could wake one", rt.waitGraph().Describe(traces))
	return true
}

// Waits describes what each of the runtime's tasks waits for.
func (rt *Runtime) Waits() string { return rt.waitGraph().Describe(stuck.TakeTraces()) }

// Places are those of a Group with a limit. If every holder of one waits for another, none will get it.
type Places struct{ Limit atomic.Int64 }

// A record is what a runner leaves for a report. The runner writes it while it is closed, and a
// report reads it while it is being read.
type record struct {
	note       wait.Note
	id, number atomic.Uint64 // of its goroutine: as a lock knows it, and in stack traces
	phase      atomic.Uint32
	outside    bool // the task is in Sleep or Blocking
	lock       wait.Lock
	since      int64
	making     []Result
	wants      *Places
	holds      atomic.Pointer[Places] // not nil in a function of a Group
}

const (
	recordClosed = iota
	recordOpen
	recordBeingRead
)

func (c *record) open(lock wait.Lock, now int64) {
	c.lock, c.since = lock, now
	c.phase.Store(recordOpen)
}

func (c *record) close() {
	for !c.phase.CompareAndSwap(recordOpen, recordClosed) {
		runtime.Gosched()
	}
	c.lock = nil
}

// WaitOutside marks the task as waiting for the outside world, until end is called.
func (r *Runner) WaitOutside() (end func()) {
	r.outside = true
	return func() { r.outside = false }
}

// Await waits for a signal that gives the caller one of the places.
func (p *Places) Await(granted *wait.Signal) {
	if r := Caller(); r != nil {
		r.wants = p
		defer func() { r.wants = nil }()
	}
	granted.Await()
}

// Note is part of [wait.Task].
func (r *Runner) Note() *wait.Note { return &r.note }

// TaskName is part of [wait.Named].
func (r *Runner) TaskName() string { return r.Label().name }

// waitGraph looks at the tasks of every runtime, since any may hold a lock.
func (rt *Runtime) waitGraph() *stuck.Graph {
	var tasks []*stuck.Task
	selfBlocked := map[*Places][]*stuck.Task{}
	for task := range wait.Tasks {
		r, _ := task.(*Runner)
		if l := r.Label(); l != nil {
			t, places := r.describe(l)
			t.Foreign = l.Pool().runtime != rt
			if tasks = append(tasks, t); places != nil {
				selfBlocked[places] = append(selfBlocked[places], t)
			}
		}
	}
	for places, holders := range selfBlocked {
		for _, t := range holders {
			if int64(len(holders)) >= places.Limit.Load() {
				t.For, t.Delays = places, append(t.Delays, places)
			}
		}
	}
	return stuck.NewGraph(tasks)
}

// describe also returns the places of which the task holds one and waits for another, if any.
func (r *Runner) describe(l *Label) (t *stuck.Task, selfBlocked *Places) {
	c := &r.record
	t = &stuck.Task{Number: r.number.Load(), Name: l.name, Identity: stuck.Identity{Goroutine: goruntime.ID(c.id.Load()), Serial: c.note.Serial.Load()}}
	for !c.phase.CompareAndSwap(recordOpen, recordBeingRead) {
		if c.phase.Load() == recordClosed {
			t.Active = true
			return t, nil
		}
		runtime.Gosched()
	}
	var ctx context.Context
	if t.Waiting = r.Parked(); t.Waiting {
		ctx = c.note.Context
		if c.describeWait(t, l); c.wants == c.holds.Load() {
			selfBlocked = c.wants
		}
	}
	c.phase.Store(recordOpen)
	if ctx != nil { // its methods may be the user's, so the task is not held up for them
		_, t.Deadline = ctx.Deadline()
	}
	return t, selfBlocked
}

func (c *record) describeWait(t *stuck.Task, l *Label) {
	t.Since, t.Waited, t.Outside = c.since, time.Duration(max(clock.Now()-c.since, 0)), c.outside
	if held, ok := c.lock.(wait.Held); ok {
		t.Hold, t.ForName = held.Hold(), c.lock.Row().Name()
	} else if c.note.Name != nil {
		t.ForName = c.note.Name.Name()
	}
	if c.note.Signal != nil {
		t.For = c.note.Signal
	}
	t.Delays = append(t.Delays, &l.scope.ended)
	for _, result := range c.making {
		for signal := range result.Signals {
			t.Delays = append(t.Delays, signal)
		}
	}
}
