package engine

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/clock"
)

// sharedLinger is how long the shared runtime must be unused to close: long enough to serve a
// stream of calls, and short enough for a leak check to wait.
const sharedLinger = 10 * time.Millisecond

// defaultPool is that of the runtime which the program has made its default, if any.
var defaultPool atomic.Pointer[Pool]

// MakeDefault has the runtime serve the calls that name none, until it is closed. It fails if another does.
func (rt *Runtime) MakeDefault() bool { return defaultPool.CompareAndSwap(nil, rt.pools[0]) }

// shared is the runtime that nobody asked for, and that ends by itself.
var shared struct {
	pool atomic.Pointer[Pool] // set under mu; it may have closed
	mu   sync.Mutex
	told bool // that a setting does not reach it; under mu
}

// DefaultWorkers returns how many a pool has, unless the program or the machine says otherwise.
func DefaultWorkers() int { return min(runtime.GOMAXPROCS(0), config.MaxWorkers) }

// poolFor returns the pool that the context or the calling task asks for, or nil.
func poolFor(ctx context.Context, caller *Runner) *Pool {
	if p := poolIn(ctx); p != nil || caller == nil {
		return p
	}
	return caller.pool
}

// AdmitFor returns the pool for a context, with one more task counted in its background.
func AdmitFor(ctx context.Context, caller *Runner) (*Pool, error) {
	if p := poolFor(ctx, caller); p != nil {
		return p, p.Admit(ctx)
	}
	// Workers from outside a bubble could not use its channels or see its time.
	if clock.InBubble() {
		p := startShared()
		go p.runtime.Close()
		return p, nil
	}
	if p := defaultPool.Load(); p != nil && p.admit() {
		return p, nil
	}
	return admitShared(), nil
}

// Workers returns the number of workers that work with ctx would get.
func Workers(ctx context.Context) int {
	p := poolFor(ctx, Caller())
	if p == nil && !clock.InBubble() {
		p = defaultPool.Load()
	}
	if p == nil {
		return DefaultWorkers()
	}
	return len(p.workers)
}

// RuntimeIn returns the runtime of a task's context.
func RuntimeIn(ctx context.Context) *Runtime { return poolIn(ctx).runtime }

func admitShared() *Pool {
	admits := func(p *Pool) bool {
		if p == nil || len(p.workers) != DefaultWorkers() || !p.admit() {
			return false
		}
		if !p.runtime.used.Load() {
			p.runtime.used.Store(true)
		}
		return true
	}
	if p := shared.pool.Load(); admits(p) {
		return p
	}
	shared.mu.Lock()
	defer shared.mu.Unlock()
	p := shared.pool.Load()
	if !admits(p) {
		if note := config.Unheeded(); note != "" && !shared.told {
			shared.told = true
			fmt.Fprintln(os.Stderr, "spindle:", note)
		}
		p = startShared()
		p.runtime.used.Store(true)
		shared.pool.Store(p)
	}
	return p
}

// startShared returns a pool that has admitted one task. It reads no settings, and so cannot fail.
func startShared() *Pool {
	p := Start(Config{Pools: []PoolConfig{{Workers: DefaultWorkers(), Unpinned: machine.ErrNone}}, shared: true}).pools[0]
	p.admit()
	return p
}

// closeIfUnused ends a shared runtime. It returns the time until the monitor should call it again.
func (rt *Runtime) closeIfUnused(now int64) time.Duration {
	switch {
	case !rt.shared || rt.closing.Load():
		return time.Hour
	case rt.used.Swap(false) || rt.HasWork():
		rt.usedAt = now
	case rt.usedAt != 0 && now-rt.usedAt >= int64(sharedLinger):
		rt.usedAt = 0
		shared.pool.CompareAndSwap(rt.pools[0], nil)
		go rt.Close() // after any call that has slipped in
	}
	return sharedLinger
}
