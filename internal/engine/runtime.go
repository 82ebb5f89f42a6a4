package engine

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/snapshot"
	"github.com/spindle/spindle/internal/wait"
)

// A Config describes a runtime. It has been checked.
type Config struct {
	Pools         []PoolConfig // the default one first
	AnnotateTasks bool
	MeasureSpan   bool
	StuckAfter    time.Duration // 0 is never
	Abort         func(error)   // Main's way to end the program; nil for any other runtime

	shared bool
}

// A Runtime is some pools that start, drain and are read together.
type Runtime struct {
	// Fixed before the workers start.
	pools         []*Pool
	monitor       *monitor
	began         int64
	cpus          int // how many goroutines can run at once
	shared        bool
	inBubble      bool // of testing/synctest
	annotateTasks bool
	abort         func(error)
	refusing      chan struct{} // closed by the first Close

	closing     atomic.Bool
	carriers    sync.WaitGroup
	closed      wait.Signal
	used        atomic.Bool // set by each call to a shared runtime; the monitor clears it
	usedAt      int64       // the monitor's
	unrecovered atomic.Pointer[alarm]
	stuck       stuckWatch
}

// Start starts a runtime.
func Start(c Config) *Runtime {
	clock.Calibrate()
	goruntime.Prepare()
	rt := &Runtime{
		monitor: &processMonitor, began: clock.Now(), cpus: min(DefaultWorkers(), runtime.NumCPU()), shared: c.shared,
		inBubble: clock.InBubble(), annotateTasks: c.AnnotateTasks, abort: c.Abort, refusing: make(chan struct{}),
	}
	if rt.inBubble {
		rt.monitor = new(monitor)
	}
	rt.stuck.init(rt, c.StuckAfter)
	for i, described := range c.Pools {
		p := newPool(rt, described, c.MeasureSpan)
		if rt.pools = append(rt.pools, p); i == 0 {
			p.entry = snapshot.Reserve(c.shared)
			continue
		}
		// Its background is a part of the first pool's, so that all drain together.
		p.entry, p.background.whole = rt.pools[0].entry.Pool(described.Name), &rt.pools[0].background
		p.background.open.Store(0)
		rt.pools[0].onAbort(p.background.cancel)
	}
	for _, p := range rt.pools {
		p.start()
	}
	if !rt.inBubble {
		rt.monitor.add(rt)
	}
	return rt
}

// Pools returns them in the order of the Config.
func (rt *Runtime) Pools() []*Pool { return rt.pools }

// CalledFromInside reports whether the caller is a task of any of the pools.
func (rt *Runtime) CalledFromInside() bool {
	r := Caller()
	return r != nil && r.pool.runtime == rt
}

// HasWork reports whether any pool has a Run or a task.
func (rt *Runtime) HasWork() bool {
	open := rt.pools[0].background.open.Load()
	return open > 1 || open == 1 && rt.closing.Load()
}

// Refusing returns a channel that is closed once the runtime takes no more work.
func (rt *Runtime) Refusing() <-chan struct{} { return rt.refusing }

func (rt *Runtime) holdsEveryP() bool {
	awake := 0
	for _, p := range rt.pools {
		awake += len(p.workers) - p.idle.Asleep()
	}
	return awake >= rt.cpus
}

// Drain refuses new work, and waits for what has been accepted. If ctx is done first, it
// cancels the context of every task, and returns the cause.
func (rt *Runtime) Drain(ctx context.Context) error {
	background := &rt.pools[0].background
	if !rt.closing.Swap(true) {
		close(rt.refusing)
		background.release(1)
	}
	if err := background.ended.Wait(ctx, wait.Current()); err != nil {
		err = fmt.Errorf("sched: tasks were still running when the time to close ran out: %w", err)
		background.cancel(err)
		return err
	}
	return nil
}

// Failure returns the first of a task outside any Run, once the runtime is closed.
func (rt *Runtime) Failure() error {
	for _, p := range rt.pools {
		if p.background.err != nil {
			return p.background.err
		}
	}
	return nil
}

// Close drains the runtime and ends its workers.
func (rt *Runtime) Close() {
	_ = rt.Drain(context.Background()) // that context is never done
	if rt.pools[0].stopped.Swap(true) {
		rt.closed.Await()
		return
	}
	for _, p := range rt.pools {
		goruntime.Acquire(&p.background)
		if p.stopped.Store(true); p.span != nil {
			p.span.Close() // ending the workers is no part of the program
		}
		p.idle.Notify()
	}
	rt.carriers.Wait()
	if !rt.inBubble {
		rt.monitor.remove(rt)
	}
	rt.pools[0].entry.Close()
	for _, p := range rt.pools {
		p.ledger.Close()
		for _, giveBack := range p.giveBack {
			giveBack()
		}
	}
	defaultPool.CompareAndSwap(rt.pools[0], nil)
	rt.closed.Set()
}
