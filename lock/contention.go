package lock

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/clock"
	"github.com/spindle/spindle/internal/goroutine"
	"github.com/spindle/spindle/internal/lockstat"
	"github.com/spindle/spindle/internal/relaxed"
	"github.com/spindle/spindle/internal/spin"
	"github.com/spindle/spindle/internal/wait"
)

// Times in nanoseconds. patience is sync.Mutex's; the others are guesses that
// the locks benchmark bears out.
const (
	patience = int64(time.Millisecond) // how long newcomers may overtake a waiter

	spinStep      = int64(100 * time.Nanosecond)
	goroutineSpin = int64(time.Microsecond) // short, for other goroutines may want the CPU
	taskSpin      = int64(40 * time.Microsecond)
	noticeAfter   = int64(2 * time.Microsecond) // a wait this long has the hold timed

	// Callers that keep colliding over brief holds go faster by turns, so one that
	// collides this soon after another stays away this long.
	backOff = int64(2 * time.Microsecond)

	// A hold this long has stalled. A holder known to be on a worker gets longer.
	stalledHold        = int64(10 * time.Millisecond)
	stalledRunningHold = int64(time.Second)
)

// contention is the part of a mutex that only a named or contended one has.
//
// Waiters join a queue. Unlock frees the mutex and wakes the first, who stays in
// the queue while it competes with newcomers. Once that waiter has run out of
// patience, Unlock hands it the mutex, still locked, whether or not it has had
// the chance to run.
//
// No wake-up is lost: a waiter parks only after a CAS, under guard, that leaves
// the state locked and queued and, if it was the woken one, not woken. The
// holder's Unlock must then fail its own CAS and take guard.
type contention struct {
	meter  *lockstat.Meter
	holder relaxed.Int64 // the holder's goroutine.ID if it timed its hold, else 0; the holder writes it

	latestWait relaxed.Int64 // when a waiter last got the mutex; the holder writes it

	guard     sync.Mutex
	queue     wait.Queue[contender]
	handOffAt atomic.Int64 // when the woken waiter runs out of patience; written under guard
}

// A contender is what the queue knows of a waiter. It is written under guard.
type contender struct {
	began   int64
	lost    bool        // it has been woken, and a newcomer got the mutex
	granted atomic.Bool // it has been handed the mutex
}

type waiter = wait.Waiter[contender]

var multicore = runtime.NumCPU() > 1

func newContention(row *lockstat.Row) *contention {
	c := new(contention)
	c.meter = lockstat.Attach(row, c)
	return c
}

// Row is part of [wait.Lock].
func (c *contention) Row() *lockstat.Row { return c.meter.Row() }

// Progressing is part of [wait.Lock].
func (c *contention) Progressing(now int64) bool {
	age := now - c.meter.HoldBegan()
	if holder := wait.TaskOf(goroutine.ID(c.holder.Load())); holder != nil {
		return !holder.Parked() && age < stalledRunningHold
	}
	return age < stalledHold
}

func (m *Mutex) lockSlow() {
	if m.TryLock() {
		return
	}
	began := clock.Now()
	if m.contention.Load() == nil {
		m.contention.CompareAndSwap(nil, newContention(lockstat.Locks.Row(wait.CallSite())))
	}
	c, caller := m.contention.Load(), wait.Current()
	waiting := c.meter.BeginWait(wait.WorkerOf(caller), began)
	if !m.spin(c, caller, began) {
		m.queue(c, caller, began)
	}
	if m.meter == nil {
		m.meter = c.meter
	}
	// Those left in the queue are asleep, and cannot notice a long hold.
	if c.meter.Acquire() || m.state.Load()&queued != 0 {
		m.timeHold()
	}
	now := clock.Now()
	c.latestWait.Store(now)
	waiting.End(now)
}

// spin tries to take the mutex for as long as that beats parking.
func (m *Mutex) spin(c *contention, caller wait.Task, now int64) (acquired bool) {
	start, limit := now, goroutineSpin
	switch {
	case !multicore:
		return false
	case caller != nil:
		if !caller.BeginSpin(c.Row(), now) {
			return false
		}
		defer func() { caller.EndSpin(now) }()
		if c.meter.TypicalHold() < taskSpin {
			limit = taskSpin
		}
	}
	if now-c.latestWait.Load() < backOff && c.meter.TypicalHold() < backOff/8 {
		now = spin.For(backOff)
	}
	for !m.take() {
		state := m.state.Load()
		if state&handed != 0 || now-start > limit {
			return false
		}
		if state&timed == 0 {
			if now-start > noticeAfter {
				m.notice(c)
			}
		} else if now-start > noticeAfter && now-c.meter.HoldBegan() > taskSpin {
			return false // the holder is suspended, or has lost its CPU
		}
		now = spin.For(spinStep)
	}
	return true
}

// notice has the current hold timed, if it is not.
func (m *Mutex) notice(c *contention) {
	c.meter.NoticeHold(func() bool {
		state := m.state.Load()
		return state&(locked|timed|handed) == locked && m.state.CompareAndSwap(state, state|timed)
	})
}

// queue waits in the queue until the caller holds the mutex.
func (m *Mutex) queue(c *contention, caller wait.Task, began int64) {
	w := wait.NewWaiter[contender](caller)
	w.Value.began = began
	if m.takeOrJoin(c, w) {
		return
	}
	for {
		if m.state.Load()&timed == 0 {
			m.notice(c)
		}
		w.Park(c)
		taken := !w.Value.granted.Load() && (m.take() || m.spin(c, caller, clock.Now()))
		if m.leaveOrStay(c, w, taken) {
			return
		}
	}
}

func (m *Mutex) takeOrJoin(c *contention, w *waiter) (acquired bool) {
	c.guard.Lock()
	defer c.guard.Unlock()
	if m.takeOrMark(queued, 0) {
		return true
	}
	c.queue.Add(w)
	return false
}

// leaveOrStay ends a woken waiter's turn: it leaves the queue as the holder, or
// stays first and must park again.
func (m *Mutex) leaveOrStay(c *contention, w *waiter, taken bool) (acquired bool) {
	c.guard.Lock()
	defer c.guard.Unlock()
	switch {
	case w.Value.granted.Load():
		m.state.And(^uint32(handed))
	case taken || m.takeOrMark(0, woken):
		m.state.And(^c.bitsOfFirst())
		c.queue.Remove(w)
	default:
		w.Value.lost = true
		return false
	}
	return true
}

// takeOrMark takes the mutex if it is free, and else sets and clears some bits
// while it is still locked.
func (m *Mutex) takeOrMark(set, unset uint32) (acquired bool) {
	for !m.take() {
		if state := m.state.Load(); state&locked != 0 && m.state.CompareAndSwap(state, state&^unset|set) {
			return false
		}
	}
	return true
}

// bitsOfFirst returns the state bits that end when the first waiter leaves.
func (c *contention) bitsOfFirst() uint32 {
	if c.queue.Alone(c.queue.First()) {
		return woken | queued
	}
	return woken
}

func (m *Mutex) unlockSlow() {
	now, ended := clock.Now(), false
	for {
		state := m.state.Load()
		if state&locked == 0 {
			m.panicUnlocked()
		}
		c := m.contention.Load() // not nil, if any other bit is set
		if state&timed != 0 && !ended {
			c.meter.EndHold(now)
			c.holder.Store(0)
			ended = true
		}
		if state&queued == 0 || state&woken != 0 && now < c.handOffAt.Load() {
			if m.state.CompareAndSwap(state, state&^(locked|timed)) {
				return
			}
		} else if m.passOn(c, state, now) {
			return
		}
	}
}

// passOn unlocks a mutex that has a queue: it wakes the first waiter, or hands
// it the mutex. It fails if the state is no longer the one given.
func (m *Mutex) passOn(c *contention, state uint32, now int64) bool {
	c.guard.Lock()
	// The queue cannot empty while the caller holds the mutex.
	first, asleep := c.queue.First(), state&woken == 0
	handOff := !asleep || first.Value.lost && now-first.Value.began >= patience
	next := state&^(locked|timed) | woken
	if handOff {
		next = state&^(timed|c.bitsOfFirst()) | handed
	} else {
		c.handOffAt.Store(now + patience)
	}
	passed := m.state.CompareAndSwap(state, next)
	if passed && handOff {
		c.queue.Remove(first)
		first.Value.granted.Store(true)
	}
	c.guard.Unlock()
	if passed && asleep {
		first.Wake()
	}
	return passed
}
