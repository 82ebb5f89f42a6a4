package rma

import (
	"sync"

	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

// replyWait is the name under /waits of round trips, which are not contention.
const replyWait = "window reply"

// A gauge reports one locality's epochs on a window under /locks. The window
// counts as held while any of them is open.
type gauge struct {
	meter *measure.Meter

	mu    sync.Mutex // orders the meter's holds
	open  int
	timed bool // a hold is being timed
	freed bool
}

func newGauge(name string) *gauge {
	g := new(gauge)
	g.meter = measure.Attach(measure.Locks.Row("window "+name), g)
	return g
}

// Row is part of [wait.Lock].
func (g *gauge) Row() *measure.Row { return g.meter.Row() }

// Progressing is part of [wait.Lock]. A remote holder may need a new task here.
func (*gauge) Progressing(int64) bool { return false }

func (g *gauge) acquire() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open++; g.open > 1 {
		g.meter.Join()
	} else if g.timed = !g.freed; g.timed { // beside a round trip, timing costs nothing
		g.meter.Acquire()
		g.meter.Sample(true)
	} else {
		g.meter.Join()
	}
}

func (g *gauge) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open--; g.open == 0 {
		g.endHold()
	}
}

// close ends the hold of epochs that may never be unlocked.
func (g *gauge) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.freed = true
	g.endHold()
}

func (g *gauge) endHold() {
	if g.timed {
		g.timed = false
		g.meter.EndHold(clock.Now())
	}
}

// A contention lasts from the first time that an epoch finds a lock taken until it has them all.
type contention struct {
	begun bool
	wait  measure.Wait
}

func (c *contention) begin(g *gauge) {
	if !c.begun {
		c.begun, c.wait = true, g.meter.BeginWait(wait.WorkerOf(wait.Current()), clock.Now())
	}
}

func (c *contention) end(acquired bool) {
	if !c.begun {
		return
	}
	now, sites := clock.Now(), c.wait.Row().WaitSites()
	if weight := sites.Sample(now-c.wait.Began(), now); weight > 0 {
		sites.Add(wait.CallSite(), weight)
	}
	if acquired {
		c.wait.End(now)
	} else {
		c.wait.Abandon(now)
	}
}
