package sched

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
	"github.com/spindle/spindle/internal/wait/stuck"
)

// Waits describes, for people, what each of rt's tasks waits for, at which line and
// for how long; who holds that, where it is known; and any cycle. Like tasks are
// grouped. The wording may change.
//
// It needs no free worker, but stops the process while it reads every goroutine's
// stack. Under [Main], SIGUSR1 writes the same to standard error.
func (rt *Runtime) Waits() string {
	rt.mustExist()
	return rt.waitGraph().Describe(stuck.TakeTraces())
}

// A record is what a runner leaves for a report. The runner writes it while it is
// closed, and a report reads it while it is being read.
type record struct {
	note    wait.Note
	phase   atomic.Uint32
	outside bool // the task is in Sleep or Blocking
	lock    wait.Lock
	label   *label
	since   int64
	making  []stuck.Key // the futures' statuses and outcomes' signals that are on its stack
}

const (
	recordClosed = iota
	recordOpen
	recordBeingRead
)

func (c *record) open(lock wait.Lock, l *label, now int64) {
	c.lock, c.label, c.since = lock, l, now
	c.phase.Store(recordOpen)
}

func (c *record) close() {
	for !c.phase.CompareAndSwap(recordOpen, recordClosed) {
		runtime.Gosched()
	}
	c.lock, c.label = nil, nil
}

func (c *record) beginMaking(key stuck.Key) { c.making = append(c.making, key) }

func (c *record) endMaking() {
	last := len(c.making) - 1
	c.making[last] = nil
	c.making = c.making[:last]
}

// waitOutside marks the task as waiting for the outside world, until end is called.
func (c *record) waitOutside() (end func()) {
	c.outside = true
	return func() { c.outside = false }
}

// Note is part of [wait.Task].
func (r *runner) Note() *wait.Note { return &r.record.note }

// TaskName is part of [wait.Named].
func (r *runner) TaskName() string { return r.worker.label.name }

// waitGraph looks at the tasks of every runtime, since any may hold a lock.
func (rt *Runtime) waitGraph() *stuck.Graph {
	var tasks []*stuck.Task
	seen := map[*Runtime]bool{}
	active := map[*runner]*label{}
	for id, task := range wait.Tasks {
		r, ok := task.(*runner)
		if !ok {
			continue
		}
		if !seen[r.rt] {
			seen[r.rt] = true
			r.rt.listActive(active)
		}
		t := r.describe(id)
		if l := active[r]; l != nil && !t.Waiting {
			t.Active, t.Name = true, l.name
		}
		t.Foreign = r.rt.family != rt.family
		tasks = append(tasks, t)
	}
	return stuck.NewGraph(tasks)
}

func (rt *Runtime) listActive(into map[*runner]*label) {
	for _, w := range slices.Concat(rt.workers, rt.spares.list()) {
		if r := w.runner.Load(); r != nil && !w.account.Idle() {
			into[r] = w.shownLabel.Load()
		}
	}
}

func (r *runner) describe(id goruntime.ID) *stuck.Task {
	c, t := &r.record, &stuck.Task{Number: r.watched.Number()}
	for !c.phase.CompareAndSwap(recordOpen, recordBeingRead) {
		if c.phase.Load() == recordClosed {
			t.Identity = stuck.Identity{Goroutine: id, Serial: c.note.Serial.Load()}
			return t
		}
		runtime.Gosched()
	}
	t.Identity, t.Name = stuck.Identity{Goroutine: id, Serial: c.note.Serial.Load()}, c.label.name
	var ctx context.Context
	if t.Waiting = r.Parked(); t.Waiting {
		ctx = c.note.Context
		c.describeWait(t)
	}
	c.phase.Store(recordOpen)
	if ctx != nil { // its methods may be the user's, so the task is not held up for them
		_, t.Deadline = ctx.Deadline()
	}
	return t
}

func (c *record) describeWait(t *stuck.Task) {
	t.Since, t.Waited, t.Outside = c.since, time.Duration(max(clock.Now()-c.since, 0)), c.outside
	if held, ok := c.lock.(wait.Held); ok {
		t.Hold, t.ForName = held.Hold(), c.lock.Row().Name()
	} else if c.note.Name != nil {
		t.ForName = c.note.Name.Name()
	}
	if c.note.Signal != nil {
		t.For = c.note.Signal
	}
	t.Delays = append(t.Delays, &c.label.scope.ended)
	for _, key := range c.making {
		if future, ok := key.(*atomic.Pointer[status]); !ok {
			t.Delays = append(t.Delays, key)
		} else if s := future.Load(); s != nil && s.listeners != nil {
			t.Delays = append(t.Delays, &s.listeners.signal)
		}
	}
}
