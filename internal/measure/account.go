// Package measure keeps the books of a worker's time.
//
// A worker is always in one state, and each nanosecond goes to the state that
// it passed in. A reader closes the stretch in progress exactly as the worker
// does, under the same mutex. So the totals are current, add up to the wall
// time and never fall, by construction.
//
// Reading order: account.go (the states), tasks.go (which tasks are timed),
// nested.go (tasks that run in place), names.go (the share of each task name), blame.go (which lock an idle worker is
// idle for), trace.go (the timeline).
package measure

import (
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A State is what a worker is doing.
type State uint8

// The states of a worker.
const (
	Scheduling State = iota // between tasks, with work at hand
	Running                 // in a task, or in a row of untimed ones
	Spinning                // idle, and burning CPU
	Parked                  // idle, and asleep
	Stopped                 // no time is counted
)

// tailDecay lets real work end a spell of idleness, but not the few microseconds
// in which the root takes its results and returns.
const tailDecay = 16

// An Account is one worker's books. Only that worker calls its methods, but for Idle.
type Account struct {
	tasks taskTimer
	queue queueTimer

	ledger *Ledger
	idle   atomic.Bool // the worker writes it; see Ledger
	claim  *Claim      // guarded by ledger.mu

	mu         sync.Mutex // guards the rest
	state      State
	since      int64
	times      reading.Times
	idleTail   int64
	culprit    *Row    // the lock that idle time goes to, or nil
	idleCaused []int64 // by number of lock
	idleShared bool    // a reading has idleCaused, so it must be copied before it changes
	waits      int64   // phases that ended in a wait
	cancelled  int64
	durations  hist.Recorder
	names      nameBooks
	classes    classBooks
	tracer     tracer
}

// OpenSpare starts the books of a spare worker, and returns a ledger for reading
// them. There may be thousands of spares, so of durations they keep only the longest.
func (a *Account) OpenSpare() *Ledger {
	a.Open(new(Ledger), 0)
	a.durations.Precision = 0
	return a.ledger
}

// Idle reports whether the worker is outside any task and has no work at hand.
// Any goroutine may call it.
func (a *Account) Idle() bool { return a.idle.Load() }

// Open starts the books, in the state Stopped. dispatchCost is what taking
// and calling an untimed task costs, in nanoseconds.
func (a *Account) Open(ledger *Ledger, dispatchCost float64) {
	a.ledger, a.state = ledger, Stopped
	a.durations.Precision = hist.Fine
	a.tasks.dispatchCost = dispatchCost
	a.tasks.budget = NewBudget(taskPrice, freeTasks, meanRow)
	a.queue.budget = NewBudget(stampPrice, freeTasks, meanRow)
	ledger.accounts = append(ledger.accounts, a)
}

// Enter moves a worker that is outside any task to a state other than Running.
func (a *Account) Enter(state State, now int64) {
	a.mu.Lock()
	a.advance(now)
	a.state = state
	if state != Scheduling {
		a.settleUntimed(a.tasks.typical)
	}
	a.mu.Unlock()
	if state == Parked {
		a.tasks.skip = 0 // a sleep pays for a timing, and an untimed task would start the tick's timer
	}
	if idle := state == Spinning || state == Parked; idle != a.idle.Load() {
		a.idle.Store(idle)
		a.ledger.idlenessChanged(a)
	}
}

// Stall records that the running task keeps its worker while it waits, Spinning
// or Parked, for a lock or, if that is nil, for a signal. Unstall must follow.
func (a *Account) Stall(state State, lock *Row, now int64) {
	a.mu.Lock()
	a.advance(now)
	a.state, a.culprit = state, lock
	a.mu.Unlock()
}

// Unstall records that the task runs on.
func (a *Account) Unstall(now int64) { a.Stall(Running, nil, now) }

// advance books the time up to now. A reader may already have gone further.
func (a *Account) advance(now int64) {
	elapsed := now - a.since
	if elapsed <= 0 {
		return
	}
	a.since = now
	switch a.state {
	case Scheduling:
		a.times.Scheduling += elapsed
	case Running:
		dispatch := min(a.tasks.unbookedDispatch(), elapsed)
		a.times.Scheduling += dispatch
		a.times.Task += elapsed - dispatch
		a.idleTail = max(0, a.idleTail-tailDecay*elapsed)
		if a.names.current != nil {
			a.names.current.Task += elapsed - dispatch
		}
	case Spinning:
		a.times.Spinning += elapsed
		a.bookIdle(elapsed)
	case Parked:
		a.bookIdle(elapsed)
	case Stopped:
	}
	if a.tracer.track != nil {
		a.trace(elapsed)
	}
}

func (a *Account) bookIdle(elapsed int64) {
	if a.culprit == nil {
		a.times.NoWork += elapsed
		a.idleTail += elapsed
		return
	}
	a.times.Locks += elapsed
	number := a.culprit.Number()
	if a.idleShared {
		a.idleCaused, a.idleShared = slices.Clone(a.idleCaused), false
	}
	if missing := number + 1 - len(a.idleCaused); missing > 0 {
		a.idleCaused = append(a.idleCaused, make([]int64, missing)...)
	}
	a.idleCaused[number] += elapsed
}

// Read returns the books of all the ledger's workers, as of one instant.
func (l *Ledger) Read() (workers []reading.Worker, now int64) {
	workers = make([]reading.Worker, len(l.accounts))
	for _, a := range l.accounts {
		a.mu.Lock()
	}
	now = clock.Now()
	for _, a := range l.accounts {
		now = max(now, a.since) // another CPU's clock may be slightly ahead
	}
	for i, a := range l.accounts {
		a.advance(now)
		w := &workers[i]
		w.Times, w.IdleTail = a.times, a.idleTail
		w.IdleCaused, a.idleShared = a.idleCaused, true
		w.Tasks = a.tasks.ran()
		w.Inlined, w.Cancelled = a.tasks.inlined.Load(), a.cancelled
		w.Named = a.names.read(w.Tasks)
		w.Classes = a.readClasses()
		w.QueueWait, w.Dequeued = a.queue.wait, a.queue.dequeued
		w.Phases = w.Tasks + a.waits
		w.Active, w.Stopped = a.state == Running, a.state == Stopped
		a.mu.Unlock()
	}
	// Histograms take longer to copy, so they hold up one worker at a time.
	for i, a := range l.accounts {
		a.mu.Lock()
		workers[i].Durations = a.durations.Counts()
		a.names.readDurations(workers[i].Named)
		a.mu.Unlock()
	}
	return workers, now
}
