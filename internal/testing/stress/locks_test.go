package stress

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

const (
	mutexName = "stress"
	permits   = 3
)

// locks is what the nodes of one program share.
type locks struct {
	semaphore  *lock.Semaphore
	permitsOut atomic.Int64

	rw           lock.RWMutex
	mutex, storm lock.Mutex
	raw          sync.Mutex

	// Each of these is guarded by the lock of that name alone.
	rwHolder, mutexHolder, rawHolder *node
	stormEntries                     int
}

func (l *locks) init() {
	l.semaphore = lock.NewSemaphore(permits)
	l.mutex.SetName(mutexName)
	l.storm.SetName(mutexName)
}

// acquire takes the node's lock, and checks until release that nobody has it who should not.
func (e *execution) acquire(n *node, at site) (release func()) {
	l := &e.locks
	take := func(try func() bool, wait func(), waitContext func(context.Context) error) {
		switch {
		case n.variant%5 == 0 && try():
		case n.variant%2 == 0:
			wait()
		default:
			e.persist(n, at, waitContext)
		}
	}
	switch n.op {
	case opSemaphore:
		weight := int64(1 + n.id%permits)
		e.persist(n, at, func(ctx context.Context) error { return l.semaphore.Acquire(ctx, weight) })
		if out := l.permitsOut.Add(weight); out > permits {
			e.complain(n, "%d permits are out", out)
		}
		return func() { l.permitsOut.Add(-weight); l.semaphore.Release(weight) }
	case opReadLock:
		take(l.rw.TryRLock, l.rw.RLock, l.rw.RLockContext)
		e.checkHolder(n, l.rwHolder, nil)
		return func() { e.checkHolder(n, l.rwHolder, nil); l.rw.RUnlock() }
	case opWriteLock:
		take(l.rw.TryLock, l.rw.Lock, l.rw.LockContext)
		return e.hold(n, &l.rwHolder, &l.rw)
	case opMutex:
		take(l.mutex.TryLock, l.mutex.Lock, l.mutex.LockContext)
		return e.hold(n, &l.mutexHolder, &l.mutex)
	}
	l.raw.Lock()
	return e.hold(n, &l.rawHolder, &l.raw)
}

func (e *execution) hold(n *node, holder **node, l sync.Locker) (release func()) {
	e.checkHolder(n, *holder, nil)
	*holder = n
	return func() {
		e.checkHolder(n, *holder, n)
		*holder = nil
		l.Unlock()
	}
}

func (e *execution) checkHolder(n, holder, want *node) {
	if holder != want {
		e.complain(n, "shares its lock with %v", holder)
	}
}

// A meeting lets one wait until some others have each arrived. A wait that has
// given up can be repeated.
type meeting struct {
	arrive func()
	await  func(context.Context) error
}

// byLast is a meeting at which only the last to arrive gives the signal.
func byLast(others int, signal func(), await func(context.Context) error) meeting {
	var arrived atomic.Int64
	return meeting{func() {
		if arrived.Add(1) == int64(others) {
			signal()
		}
	}, await}
}

// oneByOne is a meeting with a wait for each who arrives.
func oneByOne(others int, arrive func(), awaitOne func(context.Context) error) meeting {
	return meeting{arrive, func(ctx context.Context) error {
		for ; others > 0; others-- {
			if err := awaitOne(ctx); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (e *execution) meeting(n *node, at site) meeting {
	others := len(n.children)
	switch n.op {
	case opEvent:
		event := new(lock.Event)
		return byLast(others, event.Set, event.Wait)
	case opPromise:
		promise := sched.NewPromise[int]()
		return byLast(others, func() { promise.Fulfil(0, nil) }, func(ctx context.Context) error {
			_, err := promise.Future().Get(ctx)
			return err
		})
	case opLatch:
		latch := lock.NewLatch(others)
		return meeting{latch.CountDown, latch.Wait}
	case opWaitGroup:
		group := new(lock.WaitGroup)
		group.Add(others)
		return meeting{group.Done, group.WaitContext}
	case opBarrier:
		barrier := lock.NewBarrier(others + 1)
		return meeting{func() { e.persist(n, at, barrier.Wait) }, barrier.Wait}
	case opCond:
		return condMeeting(others, n.variant%2 == 0)
	case opChan:
		c := lock.NewChan[int](n.variant % 4)
		send := func(ctx context.Context) error { return c.Send(ctx, 0) }
		return oneByOne(others, func() { e.persist(n, at, send) }, func(ctx context.Context) error {
			_, err := c.Receive(ctx)
			return err
		})
	}
	c := make(chan int, n.variant%4)
	return oneByOne(others, func() { c <- 0 }, func(context.Context) error { <-c; return nil })
}

func condMeeting(missing int, broadcast bool) meeting {
	cond := lock.NewCond(new(lock.Mutex))
	arrive := func() {
		cond.L.Lock()
		missing--
		cond.L.Unlock()
		if broadcast {
			cond.Broadcast()
		} else {
			cond.Signal()
		}
	}
	return meeting{arrive, func(ctx context.Context) (err error) {
		cond.L.Lock()
		defer cond.L.Unlock()
		for missing > 0 && err == nil {
			err = cond.WaitContext(ctx)
		}
		return err
	}}
}

// meet applies the children, and waits for them at the node's primitive.
func (e *execution) meet(n *node, r *record, at site) uint64 {
	m := e.meeting(n, at)
	e.owe(n.children...)
	r.tasks = len(n.children)
	for _, child := range n.children {
		at.t.Apply(func(t *sched.Task) {
			defer m.arrive()
			e.call(child, at.on(t))
		})
	}
	e.persist(n, at, m.await)
	return e.gather(n)
}

// once lets several tasks vie to run the child, and waits for the first of them to end.
func (e *execution) once(n *node, r *record, at site) uint64 {
	var once lock.Once
	var done lock.Event
	e.owe(n.children...)
	r.tasks = 2 + n.variant%4
	for range r.tasks {
		at.t.Apply(func(t *sched.Task) {
			defer done.Set()
			once.Do(func() { e.call(n.children[0], at.on(t)) })
		})
	}
	e.persist(n, at, done.Wait)
	return e.gather(n)
}
