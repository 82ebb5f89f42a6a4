package lock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

// patience is how long newcomers may overtake a waiter, as at a sync.Mutex.
const patience = int64(time.Millisecond)

// contention is the part of a mutex that only a named or contended one has.
//
// Waiters spin, and then join a queue. Unlock frees the mutex and wakes the first,
// who stays in the queue while it competes with newcomers. Once that waiter has run
// out of patience, Unlock hands it the mutex, still locked, whether or not it has
// had the chance to run.
//
// No wake-up is lost: under guard, a queue that is not empty has either its first
// waiter awake, or the state locked and queued. In the second case the holder's
// Unlock must fail its CAS and take guard. In the first, the state says nothing of
// the queue, so that newcomers keep their fast paths.
//
// A waiter whose context is done leaves only while it is asleep, so it never
// takes a wake-up with it.
type contention struct {
	meter *measure.Meter
	outer outerLock // the RWMutex whose writers take turns here, which owns meter; or nil

	backoff
	holder holderSlot // of a timed hold

	guard sync.Mutex
	queue wait.Queue[contender]
	// handOffAt is 0 unless the first waiter is awake, and then when its patience
	// ends. It is written under guard.
	handOffAt atomic.Int64
}

type outerLock interface {
	wait.Lock
	wait.Held
	notice()
}

// A contender is what the queue knows of a waiter. It is written under guard.
type contender struct {
	began   int64
	lost    bool        // it has been woken, and a newcomer got the mutex
	granted atomic.Bool // it has been handed the mutex
}

type waiter = wait.Waiter[contender]

func newContention(name string) *contention {
	c := new(contention)
	c.meter = measure.Attach(measure.Locks.Row(name), c)
	return c
}

// Row is part of [wait.Lock].
func (c *contention) Row() *measure.Row { return c.meter.Row() }

// Progressing is part of [wait.Lock].
func (c *contention) Progressing(now int64) bool {
	if c.outer != nil {
		return c.outer.Progressing(now)
	}
	return progressing(c.holder.goroutine(), now-c.meter.HoldBegan())
}

// Hold is part of [wait.Held].
func (c *contention) Hold() wait.Hold {
	if c.outer != nil {
		return c.outer.Hold() // the writer ahead, or the readers that it waits for
	}
	return wait.Hold{Kind: "mutex", Holders: c.holder.appendTo(nil), Firm: true}
}

func (c *contention) firstIsAwake() bool { return c.handOffAt.Load() != 0 }

func (c *contention) overdue(now int64) bool {
	at := c.handOffAt.Load()
	return at != 0 && now >= at
}

// lockSlow samples the hold of a caller that has the mutex, or else gets it.
func lockSlow(m *Mutex, holding bool) {
	if holding {
		m.sample(false)
	} else {
		_ = m.contend(context.Background()) // that context is never done
	}
}

// contend waits for a mutex that the caller has found locked.
func (m *Mutex) contend(ctx context.Context) error {
	began := clock.Now()
	c, caller := m.contention.orCallSite(newContention), wait.Current()
	waiting := c.meter.BeginWait(wait.WorkerOf(caller), began)
	if err := conclude(ctx, waiting, m.await(ctx, c, caller, began)); err != nil {
		return err
	}
	m.adoptMeter(c)
	// Those left in the queue are asleep, and cannot notice a long hold.
	if due, insist := c.meter.Acquire(), m.hasSleepers(); due || insist {
		m.sample(insist)
	}
	return nil
}

// await is contend without the measuring.
func (m *Mutex) await(ctx context.Context, c *contention, caller wait.Task, began int64) (acquired bool) {
	if !m.spin(c, caller, began) && !m.queue(ctx, c, caller, began) {
		return false
	}
	if ctx.Err() != nil {
		m.release(clock.Now(), false)
		return false
	}
	c.latestWin.Store(clock.Now())
	return true
}

func (m *Mutex) hasSleepers() bool { return m.state.Load()&queued != 0 }

// adoptMeter has every later acquisition counted. The caller holds the mutex.
func (m *Mutex) adoptMeter(c *contention) {
	if m.meter == nil {
		m.meter = c.meter
	}
}

func (m *Mutex) spin(c *contention, caller wait.Task, now int64) (acquired bool) {
	return m.state.Load()&handed == 0 && c.spin(c.meter, caller, now, spinLimit, func() attempt {
		switch {
		case m.take():
			return taken
		case m.state.Load()&handed != 0:
			return hopeless
		}
		return busy
	})
}

// notice has the current hold timed, if it is not.
func (m *Mutex) notice(c *contention) {
	if c.outer != nil {
		c.outer.notice()
		return
	}
	if m.state.Load()&timed != 0 {
		return
	}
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
		m.notice(c)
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
	if c.queue.First() == w && c.firstIsAwake() || !c.queue.Remove(w) {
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
	if c.firstIsAwake() {
		acquired = m.take()
	} else {
		acquired = m.takeOrMarkQueued()
	}
	if !acquired {
		c.queue.Add(w)
	}
	return acquired
}

// leaveOrStay ends a woken waiter's turn: it leaves the queue as the holder, or
// stays first and must park again.
func (m *Mutex) leaveOrStay(c *contention, w *waiter, taken bool) (acquired bool) {
	c.guard.Lock()
	defer c.guard.Unlock()
	if w.Value.granted.Load() {
		m.state.And(^uint32(handed))
		return true
	}
	acquired = taken || m.takeOrMarkQueued()
	c.handOffAt.Store(0) // only now, so that an Unlock always sees one sign of the queue
	if !acquired {
		w.Value.lost = true
		return false
	}
	if c.queue.Remove(w); c.queue.Len() > 0 {
		m.state.Or(queued)
	}
	return true
}

// takeOrMarkQueued takes the mutex if it is free, and else marks it while it is
// still locked.
func (m *Mutex) takeOrMarkQueued() (acquired bool) {
	for !m.take() {
		if state := m.state.Load(); state != 0 && m.state.CompareAndSwap(state, state|queued) {
			return false
		}
	}
	return true
}

func unlockSlow(m *Mutex) { m.release(clock.Now(), m.meter != nil && m.meter.Probed()) }

// release is the slow path of Unlock. Every timed hold comes here, so it soon sees a
// woken waiter that is overdue.
func (m *Mutex) release(now int64, probed bool) {
	var cost blame // once m is free, its next holder may clear it
	for ended := false; ; {
		state := m.state.Load()
		if state == 0 {
			panic("lock: unlock of unlocked mutex" + m.contention.quoted())
		}
		c := m.contention.Load() // not nil: there is a meter, or another bit has been set
		if (state&timed != 0 || probed) && !ended {
			if state&timed == 0 && !m.state.CompareAndSwap(state, state|timed) {
				continue // with the bit set, no waiter notices a hold that has ended
			}
			cost, ended = blameFor(c.meter, c.meter.EndHold(now), now), true
			c.holder.clear()
			m.adoptMeter(c) // the first waiter may have given up
			continue
		}
		if state&queued == 0 && !c.overdue(now) {
			if m.state.CompareAndSwap(state, 0) {
				break
			}
		} else if m.passOn(c, state, now) {
			break
		}
	}
	cost.charge(now)
}

// passOn unlocks a mutex that has a queue: it wakes the first waiter, or hands
// it the mutex. It fails if the state is no longer the one given.
func (m *Mutex) passOn(c *contention, state uint32, now int64) bool {
	c.guard.Lock()
	first, asleep := c.queue.First(), !c.firstIsAwake()
	if first == nil { // the last waiter has just given up
		c.guard.Unlock()
		return false
	}
	handOff := !asleep || first.Value.lost && now-first.Value.began >= patience
	var next uint32
	if handOff {
		if next = locked | handed; c.queue.Len() > 1 {
			next |= queued
		}
	} else {
		c.handOffAt.Store(now + patience) // before the next holder can look
	}
	passed := m.state.CompareAndSwap(state, next)
	if passed && handOff {
		c.queue.Remove(first)
		c.handOffAt.Store(0)
		first.Value.granted.Store(true)
	} else if !passed && asleep {
		c.handOffAt.Store(0)
	}
	c.guard.Unlock()
	if passed && asleep {
		first.Wake()
	}
	return passed
}
