// Package measure keeps what writers record: the time of workers, of tasks that run on no
// worker, and of locks.
//
// A worker is always in one state, and each nanosecond goes to the state that it passed in.
// A reader closes the interval in progress exactly as the worker does, under the same mutex.
// So the totals are current, add up to the wall time and never fall, by construction.
//
// Reading order: account.go (the states), tasks.go (which tasks are timed), blocked.go (time
// that a task spends blocked), names.go (the share of each task name), blame.go (what an idle
// worker is idle for), external.go (tasks on no worker), trace.go (the timeline).
package measure

import (
	"math/rand/v2"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A State is what a worker is doing.
type State uint8

// The states of a worker.
const (
	Scheduling State = iota // between tasks, with work at hand
	Running                 // in a task, or in a batch of untimed ones
	Spinning                // idle, and burning CPU
	Parked                  // idle, and asleep
	Stopped                 // no time is counted
)

// tailDecay lets real work end a spell of idleness, but not the few microseconds
// in which the root takes its results and returns.
const tailDecay = 16

// An Account is one worker's figures. Only whoever holds that worker calls its methods.
type Account struct {
	stolenFrom atomic.Int64 // thieves write it, so it has a cache line to itself
	_          [56]byte

	stolenTo, Wakeups, Misses atomic.Int64 // the holder writes these

	tasks taskTimer
	queue queueTimer

	ledger *Ledger
	idle   atomic.Bool // the worker writes it; see Ledger
	claim  *Claim      // guarded by ledger.mu

	mu         sync.Mutex // guards the rest
	state      State
	since      int64
	times      reading.Times
	blocks     blocks
	idleTail   int64
	culprit    *Row    // the lock that idle time goes to, or nil
	lending    bool    // idle time goes to a detached task
	lent       int64   // such time that Read has yet to divide
	idleCaused []int64 // by number of lock
	idleShared bool    // a reading has idleCaused, so it must be copied before it changes
	waits      int64   // phases that ended in a wait
	cancelled  int64
	inlined    int64          // forks, besides those in inlining
	inlining   *relaxed.Int64 // where the worker's holder counts them
	durations  hist.Recorder
	names      nameAccounts
	classes    classAccounts
	tracer     tracer
}

// Open starts the account, in the state Stopped. dispatchCost is what taking and calling
// an untimed task costs, in nanoseconds. The probe follows whoever runs the worker's tasks.
func (a *Account) Open(ledger *Ledger, dispatchCost float64, probe Probe) {
	a.ledger, a.state, a.blocks.probe, a.inlining = ledger, Stopped, probe, new(relaxed.Int64)
	a.durations.Precision = hist.Fine
	a.tasks.dispatchCost, a.tasks.weight = dispatchCost, 1
	a.tasks.random.Seed(rand.Uint64(), rand.Uint64())
	a.queue.budget = NewBudget(stampPrice, freeTasks, longestBatch)
	ledger.accounts = append(ledger.accounts, a)
}

// CountInlinedIn says where forks that run as plain calls are counted from now on. It returns
// how many the account has taken from the place before.
func (a *Account) CountInlinedIn(count *relaxed.Int64) (taken int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken = a.inlining.Load()
	a.inlined, a.inlining = a.inlined+taken, count
	return taken
}

// Enter moves a worker that is outside any task to a state other than Running.
func (a *Account) Enter(state State, now int64) {
	a.mu.Lock()
	a.advance(now)
	a.state = state
	a.mu.Unlock()
	if state == Parked {
		a.tasks.timeNext() // a sleep pays for a timing, and an untimed task would start the tick's timer
	}
	if idle := state == Spinning || state == Parked; idle != a.idle.Load() {
		a.idle.Store(idle)
		a.ledger.idlenessChanged(a)
	}
}

// BeginSpin records that the running task spins for a lock. EndSpin must follow.
func (a *Account) BeginSpin(lock *Row, now int64) { a.spin(Spinning, lock, now) }

// EndSpin records that the task runs on.
func (a *Account) EndSpin(now int64) { a.spin(Running, nil, now) }

func (a *Account) spin(state State, lock *Row, now int64) {
	a.mu.Lock()
	a.advance(now)
	a.state, a.culprit = state, lock
	a.mu.Unlock()
}

// advance books the time up to now. A reader may already have gone further.
func (a *Account) advance(now int64) {
	elapsed := now - a.since
	if elapsed <= 0 {
		return
	}
	a.since = now
	before := a.times
	switch a.state {
	case Scheduling:
		a.times.Scheduling += elapsed
	case Running:
		a.bookRunning(elapsed)
	case Spinning, Parked:
		a.bookIdle(elapsed)
	case Stopped:
	}
	if a.tracer.track != nil {
		a.trace(elapsed, before)
	}
}

func (a *Account) bookRunning(elapsed int64) {
	dispatch := min(a.tasks.unbookedDispatch(), elapsed)
	blocked := a.blocks.within(elapsed-dispatch, a.names.owed())
	ran := elapsed - dispatch - blocked
	a.times.Scheduling += dispatch
	a.times.Blocked += blocked
	a.times.Task += ran
	a.tasks.ran += ran
	a.idleTail = max(0, a.idleTail-tailDecay*ran)
	if a.names.current != nil {
		a.names.current.Task += ran
	}
}

func (a *Account) bookIdle(elapsed int64) {
	if a.lending {
		a.lent += elapsed
		return
	}
	if a.state == Spinning {
		a.times.Spinning += elapsed
	}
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

// Read returns the figures of all the ledger's workers and of its tasks on none, as of one instant.
func (l *Ledger) Read() (pool reading.Pool, now int64) {
	l.reading.Lock()
	defer l.reading.Unlock()
	workers := make([]reading.Worker, len(l.accounts))
	detached := l.readExternal(&pool)
	now = l.lockAccounts()
	pool.External.Task += l.divideLent(detached)
	for i, a := range l.accounts {
		a.read(&workers[i])
		a.mu.Unlock()
	}
	// Histograms take longer to copy, so they hold up one worker at a time.
	for i, a := range l.accounts {
		a.mu.Lock()
		workers[i].Durations = a.durations.Counts()
		a.names.readDurations(workers[i].Named)
		a.mu.Unlock()
	}
	pool.Workers, pool.Untimed = workers, !Timing
	return pool, now
}

// lockAccounts locks every account, and brings all up to one instant.
func (l *Ledger) lockAccounts() (now int64) {
	for _, a := range l.accounts {
		a.mu.Lock()
	}
	now = l.Now()
	for _, a := range l.accounts {
		now = max(now, a.since) // another CPU's clock may be slightly ahead
	}
	for _, a := range l.accounts {
		a.advance(now)
	}
	return now
}

func (a *Account) read(w *reading.Worker) {
	if a.state != Running {
		a.settleMax(0)
	}
	w.Times, w.IdleTail = a.times, a.idleTail
	w.IdleCaused, a.idleShared = a.idleCaused, true
	w.Tasks = a.tasks.count()
	w.Inlined, w.Cancelled = a.inlined+a.inlining.Load(), a.cancelled
	w.Named, w.Classes = a.names.read(w.Tasks), a.readClasses()
	w.QueueWait, w.Dequeued = a.queue.wait, a.queue.dequeued
	w.Phases = w.Tasks + a.waits
	w.StolenTo, w.StolenFrom, w.Wakeups, w.Misses = a.stolenTo.Load(), a.stolenFrom.Load(), a.Wakeups.Load(), a.Misses.Load()
	w.Active, w.Stopped = a.state == Running, a.state == Stopped
}
