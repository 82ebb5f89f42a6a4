package sched

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/report"
)

// guestLinger is how long the shared runtime must be unused to close: long enough
// to serve a stream of calls, and short enough for a leak check to wait.
const guestLinger = 10 * time.Millisecond

// A guest is a runtime that nobody asked for, and that ends by itself.
type guest struct {
	*Runtime
	used atomic.Bool // set by each call, cleared by closeWhenUnused
}

var shared struct {
	guest atomic.Pointer[guest] // written under mu; it may have closed
	mu    sync.Mutex
	told  bool // that a setting does not reach it; under mu
}

// chosenBy returns the runtime that the context or the calling task asks for, or nil.
func chosenBy(ctx context.Context) *Runtime {
	if rt := runtimeIn(ctx); rt != nil {
		return rt
	}
	if r := callingRunner(); r != nil {
		return r.rt
	}
	return nil
}

// admitFor returns the runtime for a context, with one more task counted in its
// background.
func admitFor(ctx context.Context) (*Runtime, error) {
	if rt := chosenBy(ctx); rt != nil {
		return rt, rt.admitWith(ctx)
	}
	// Workers from outside a bubble could not use its channels or see its time.
	if clock.InBubble() {
		rt := startGuest()
		rt.refuseWork()
		go rt.finishClosing()
		return rt, nil
	}
	if rt := Default(); rt != nil && rt.admit() {
		return rt, nil
	}
	return admitShared(), nil
}

func admitShared() *Runtime {
	admits := func(g *guest) bool {
		if g == nil || len(g.workers) != defaultWorkers() || !g.admit() {
			return false
		}
		g.used.Store(true)
		return true
	}
	if g := shared.guest.Load(); admits(g) {
		return g.Runtime
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	g := shared.guest.Load()
	if !admits(g) {
		if note := config.Unheeded(); note != "" && !shared.told {
			shared.told = true
			report.Tell("spindle: " + note)
		}
		g = &guest{Runtime: startGuest()}
		shared.guest.Store(g)
		go g.closeWhenUnused()
	}
	return g.Runtime
}

// startGuest returns a runtime that has admitted one task. It reads no settings,
// and so cannot fail.
func startGuest() *Runtime {
	rt := launch(setup{Settings: config.Settings{Bind: string(BindNone)}, guest: true})
	rt.admit()
	return rt
}

func (g *guest) closeWhenUnused() {
	for busy := true; busy; busy = g.used.Swap(false) || g.background.open.Load() > 1 {
		time.Sleep(guestLinger)
	}
	shared.guest.CompareAndSwap(g, nil)
	g.refuseWork()
	g.finishClosing() // after any call that has slipped in
}

func defaultWorkers() int { return min(runtime.GOMAXPROCS(0), config.MaxWorkers) }
