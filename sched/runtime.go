package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/measure/timeline"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/snapshot"
)

// A Runtime is a set of workers, or one of its named pools. Its methods may be called from any goroutine.
type Runtime struct {
	pool    *engine.Pool
	config  setup
	pending chan struct{} // holds a token for each bounded task that has not started; or nil
	*whole
}

// whole is what a runtime and its named pools have in common.
type whole struct {
	engine  *engine.Runtime
	pools   []*Runtime      // the default one first, which closes and prints for all
	printer *report.Printer // set before New returns; nil if there is nothing to print

	failureTaken       atomic.Bool
	released, reported sync.Once
}

// New starts a runtime. The caller must [Runtime.Close] it.
//
// It reads the SPINDLE_ variables of the environment, such as SPINDLE_THREADS,
// and the file that SPINDLE_CONFIG names.
// With SPINDLE_PRINT_COUNTERS=1, Close prints the counters. Where pinning is
// refused or absent, the workers run unpinned, and the first such runtime says
// so on standard error.
func New(opts ...Option) (*Runtime, error) {
	var c setup
	err := c.apply(opts)
	if err != nil {
		return nil, err
	}
	if c.Settings, err = config.FromEnv(c.Settings); err != nil {
		return nil, fmt.Errorf("sched: %w", err)
	}
	rt, err := start(c)
	if err != nil {
		return nil, fmt.Errorf("sched: %w", err)
	}
	return rt, nil
}

func start(c setup) (_ *Runtime, err error) {
	asked := c.Settings
	c.returnClasses()
	if err := c.place(); err != nil {
		return nil, err
	}
	if err = c.checkClasses(); err == nil {
		err = c.settle(asked)
	}
	if err == nil {
		c.timeline, err = timeline.Open(c.Timeline, snapshot.Locality(), c.Threads)
	}
	if err == nil {
		err = c.preparePools()
	}
	if err != nil {
		c.placing.end()
		return nil, err
	}
	rt := launch(c)
	if err := rt.prepareReports(); err != nil {
		return nil, errors.Join(err, rt.shutDown())
	}
	return rt, nil
}

func launch(c setup) *Runtime {
	described := engine.Config{AnnotateTasks: valueOf(c.AnnotateTasks), MeasureSpan: valueOf(c.MeasureSpan), Abort: c.abort}
	if c.StuckAfter != config.Never {
		described.StuckAfter = cmp.Or(c.StuckAfter, config.DefaultStuckAfter)
	}
	described.Pools = append(described.Pools, c.describePool(""))
	for i := range c.pools {
		described.Pools = append(described.Pools, c.pools[i].describePool(c.Pools[i].Name))
	}
	all := &whole{engine: engine.Start(described)}
	for i, own := range append([]setup{c}, c.pools...) {
		rt := &Runtime{pool: all.engine.Pools()[i], config: own, whole: all}
		if own.maxPending > 0 {
			rt.pending = make(chan struct{}, own.maxPending)
		}
		all.pools = append(all.pools, rt)
	}
	return all.pools[0]
}

func (c *setup) describePool(name string) engine.PoolConfig {
	pool := engine.PoolConfig{
		Name: name, Workers: c.Threads, OnFailure: c.onFailure, Timeline: c.timeline,
		NeverSpins: IdleMode(c.Idle) == IdleSleep, NeverSleeps: IdleMode(c.Idle) == IdleSpin, WakeUp: c.IdleSpin,
	}
	if len(c.Classes) > 0 {
		pool.Classes = withDefault(c.Classes)
	}
	c.describePlacing(&pool)
	return pool
}

// Workers returns the number of the pool's workers.
func (rt *Runtime) Workers() int {
	rt.mustExist()
	return rt.pool.Workers()
}

// Snapshot returns the counters of the runtime and its pools, with what the locks of the process
// have done since it was made. It needs no free worker and runs no task. After
// Close it returns the final figures.
func (rt *Runtime) Snapshot() *counters.Snapshot {
	rt.mustExist()
	return reading.Seal[counters.Snapshot](rt.engine.Read())
}

// Close waits for every task and Run that the runtime has accepted, and for the
// tasks that they go on to spawn. Then it ends the workers, gives their threads
// back unpinned, and prints the counters if they were asked for.
//
// It returns the first failure of a task outside any Run, unless an [OnFailure]
// handler took it, and an error if the counters could not be written.
// A second Close waits for the first, and returns nil. Called from one of the
// runtime's own tasks, or on a named pool, Close does nothing and returns an error.
// The pools drain together, so their tasks may give each other work to the end.
func (rt *Runtime) Close() error {
	if err := rt.checkClose(); err != nil {
		return err
	}
	return errors.Join(rt.shutDown(), rt.report())
}

// CloseContext is Close with a deadline. If ctx is done before the tasks are, it
// cancels the context of every Run and of the tasks outside any, and returns an
// error that wraps the cause. No task is stopped by force: the runtime goes on
// closing, and a later Close waits for that.
func (rt *Runtime) CloseContext(ctx context.Context) error {
	if ctx == nil {
		return errNilContext("CloseContext")
	}
	if err := rt.checkClose(); err != nil {
		return err
	}
	if err := rt.engine.Drain(ctx); err != nil {
		go func() {
			rt.stop()
			_ = rt.report() // it has said so on standard error
		}()
		return err
	}
	return rt.Close()
}

func (rt *Runtime) checkClose() error {
	rt.mustExist()
	switch {
	case rt != rt.pools[0]:
		return errClosePool
	case rt.engine.CalledFromInside():
		return errCloseInside
	}
	return nil
}

// shutDown closes the runtime. Its first caller gets the first failure of a task outside any Run.
func (rt *Runtime) shutDown() error {
	rt.stop()
	if rt.failureTaken.Swap(true) {
		return nil
	}
	return rt.engine.Failure()
}

func (rt *Runtime) stop() {
	rt.engine.Close()
	rt.released.Do(rt.config.placing.end)
	defaultRuntime.CompareAndSwap(rt, nil)
}
