package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"go.uber.org/atomic"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine/backoff"
	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/engine/sleep"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/measure/timeline"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/snapshot"
	"github.com/spindle/spindle/internal/wait"
)

// A Runtime is a set of workers. Its methods may be called from any goroutine.
type Runtime struct {
	suspended atomic.Int64 // published; first, for its alignment on 32-bit CPUs
	ledger    measure.Ledger

	idle    sleep.Group
	spares  spares
	callers callers
	stuck   stuckWatch

	// Fixed before the workers start.
	*family
	config      setup
	workers     []*worker
	classes     []*class // the default one first
	ranks       []share.Class
	classed     bool // the program has declared classes
	confines    bool // some are restricted, and so may have work that an idle worker cannot take
	cpus        int  // how many goroutines can run at once
	maxSpinners int
	limits      backoff.Limits // of an idle worker's spin
	inBubble    bool           // of testing/synctest
	blocking    sync.Map       // the goruntime.ID of each goroutine that Blocking has started; only the head's is used
	entry       *snapshot.Entry
	span        *span.Meter   // nil unless it was asked for
	pending     chan struct{} // holds a token for each bounded task that has not started; or nil
	refusing    chan struct{} // closed by the first Close, in the head

	background scope

	closing      atomic.Bool // set by the first Close, in the head
	stopped      atomic.Bool // set once the background has ended
	failureTaken atomic.Bool
	threads      sync.WaitGroup
	closed       wait.Signal

	printer  *report.Printer // set before New returns; nil if there is nothing to print
	reported sync.Once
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
	clock.Calibrate()
	goruntime.Prepare()
	head := assemble(c)
	head.family, head.entry = &family{head, []*Runtime{head}}, snapshot.Reserve(c.guest)
	for i, own := range c.pools {
		pool := assemble(own)
		pool.entry = head.entry.Pool(c.Pools[i].Name)
		head.adopt(pool)
	}
	for _, rt := range head.members {
		if rt.inBubble {
			rt.threads.Go(rt.spares.watchInBubble)
		}
		rt.startWorkers()
		if rt.span != nil {
			rt.span.Start()
		}
		rt.entry.Publish(rt.read)
	}
	return head
}

// assemble makes one pool, and starts nothing.
func assemble(c setup) *Runtime {
	rt := &Runtime{config: c, workers: make([]*worker, cmp.Or(c.Threads, defaultWorkers()))}
	if rt.cpus = min(defaultWorkers(), runtime.NumCPU()); rt.cpus > 1 {
		rt.maxSpinners = (min(rt.cpus, len(rt.workers)) + 1) / 2
	}
	rt.limits = rt.spinLimits()
	for i := range rt.workers {
		rt.workers[i] = newWorker(rt, i)
		rt.workers[i].account.Open(&rt.ledger, dispatchCost())
		rt.workers[i].account.Trace(c.timeline.Worker(i))
	}
	rt.makeClasses()
	if valueOf(c.MeasureSpan) {
		rt.span = span.NewMeter()
	}
	if c.maxPending > 0 {
		rt.pending = make(chan struct{}, c.maxPending)
	}
	rt.background.init(context.Background(), rt, tags{class: rt.classes[0]})
	rt.inBubble = clock.InBubble()
	rt.spares.init(rt)
	rt.stuck.init(rt)
	rt.refusing = make(chan struct{})
	return rt
}
