package lock

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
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
//
// A waiter whose context is done leaves only while it is asleep, so it never
// takes a wake-up with it.
type contention struct {
	meter  *measure.Meter
	holder relaxed.Int64 // the holder's goruntime.ID if it timed its hold, else 0; the holder writes it

	leadsTo wait.Lock // what the holder waits for next, if this is the writers' mutex of an RWMutex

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

func newContention(name string) *contention {
	c := new(contention)
	c.meter = measure.Attach(measure.Locks.Row(name), c)
	return c
}

// Row is part of [wait.Lock].
func (c *contention) Row() *measure.Row { return c.meter.Row() }

// Progressing is part of [wait.Lock].
func (c *contention) Progressing(now int64) bool {
	return progressing(goruntime.ID(c.holder.Load()), now-c.meter.HoldBegan()) ||
		c.leadsTo != nil && c.leadsTo.Progressing(now)
}

// progressing reports whether a hold of some age is likely to end by itself.
// holder is 0 if it is not known.
func progressing(holder goruntime.ID, age int64) bool {
	if task := wait.TaskOf(holder); task != nil {
		return !task.Parked() && age < stalledRunningHold
	}
	return age < stalledHold
}

// lockSlow times the hold of a caller that has the mutex, or else gets it.
func lockSlow(m *Mutex, holding bool) {
	if holding {
		m.timeHold()
	} else if !m.TryLock() {
		_ = m.contend(context.Background()) // that context is never done
	}
}

// contend waits for a mutex that the caller has found locked.
func (m *Mutex) contend(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	began := clock.Now()
	c, caller := m.contention.orCallSite(newContention), wait.Current()
	waiting := c.meter.BeginWait(wait.WorkerOf(caller), began)
	acquired := m.spin(c, caller, began) || m.queue(ctx, c, caller, began)
	if acquired {
		m.beginContendedHold(c)
	}
	return conclude(ctx, waiting, acquired)
}

func (m *Mutex) beginContendedHold(c *contention) {
	m.adoptMeter(c)
	// Those left in the queue are asleep, and cannot notice a long hold.
	if c.meter.Acquire() || m.hasQueue() {
		m.timeHold()
	}
	c.latestWait.Store(clock.Now())
}

func (m *Mutex) hasQueue() bool { return m.state.Load()&queued != 0 }

// adoptMeter has every later acquisition counted. The caller holds the mutex.
func (m *Mutex) adoptMeter(c *contention) {
	if m.meter == nil {
		m.meter = c.meter
	}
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

// queue waits in the queue until the caller holds the mutex, or ctx is done.
func (m *Mutex) queue(ctx context.Context, c *contention, caller wait.Task, began int64) (acquired bool) {
	w := wait.NewWaiter[contender](caller)
	w.Value.began = began
	if m.takeOrJoin(c, w) {
		return true
	}
	for {
		if m.state.Load()&timed == 0 {
			m.notice(c)
		}
		if ctx.Done() == nil {
			w.Park(c) // spares Lock the closure
		} else if !w.ParkContext(ctx, c, func() bool { return m.withdraw(c, w) }) {
			return false
		}
		taken := !w.Value.granted.Load() && (m.take() || m.spin(c, caller, clock.Now()))
		if m.leaveOrStay(c, w, taken) {
			return true
		}
	}
}

// withdraw takes a waiter out of the queue, unless it has been woken or has left.
func (m *Mutex) withdraw(c *contention, w *waiter) bool {
	c.guard.Lock()
	defer c.guard.Unlock()
	if c.queue.First() == w && m.state.Load()&woken != 0 || !c.queue.Remove(w) {
		return false
	}
	if c.queue.Len() == 0 {
		m.state.And(^uint32(queued))
	}
	return true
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
	if c.queue.Len() == 1 {
		return woken | queued
	}
	return woken
}

func (m *Mutex) unlockSlow() {
	var ended *contention // once m is free, its next holder may clear it
	now, inTheWay := clock.Now(), int64(0)
	for {
		state := m.state.Load()
		if state&locked == 0 {
			panic("lock: unlock of unlocked mutex" + m.contention.quoted())
		}
		c := m.contention.Load() // not nil, if any other bit has been set
		if state&timed != 0 && ended == nil {
			inTheWay = c.meter.EndHold(now)
			c.holder.Store(0)
			m.adoptMeter(c) // the first waiter may have given up
			ended = c
		}
		if state&queued == 0 || state&woken != 0 && now < c.handOffAt.Load() {
			if m.state.CompareAndSwap(state, state&^(locked|timed)) {
				break
			}
		} else if m.passOn(c, state, now) {
			break
		}
	}
	if inTheWay > 0 { // only now, so that finding the line keeps nobody waiting
		chargeCaller(ended.Row().HoldSites(), inTheWay, now)
	}
}

// passOn unlocks a mutex that has a queue: it wakes the first waiter, or hands
// it the mutex. It fails if the state is no longer the one given.
func (m *Mutex) passOn(c *contention, state uint32, now int64) bool {
	c.guard.Lock()
	first, asleep := c.queue.First(), state&woken == 0
	if first == nil { // the last waiter has just given up
		c.guard.Unlock()
		return false
	}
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
