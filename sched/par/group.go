package par

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// A Group runs functions, each at once on a goroutine of its own, and waits for them. It replaces
// the Group of golang.org/x/sync/errgroup method for method. But its functions are counted and
// timed under their name, a panic in one reaches [Group.Wait], and a task that waits in Go or Wait
// frees its worker.
//
// The zero Group has no limit and cancels nothing. A Group must not be copied after its first use.
type Group struct {
	ctx     context.Context // chooses the runtime and the name; nil in the zero Group
	outcome outcome
	paths   span.Meeting
	places  engine.Places

	// active counts the functions that have a place, started or not. It reaches 0, leaves 0 and
	// meets the limit only under mu.
	active  atomic.Int64
	limited atomic.Bool
	team    engine.Team // held while active is not 0

	mu    sync.Mutex
	queue []*wait.Signal // calls of Go that wait for a place, oldest first
	idle  *wait.Signal   // made by Wait, and set when active reaches 0
}

// WithContext returns a Group, and a context derived from ctx that is cancelled
// when one of the functions fails or when Wait returns. Its cause is the first
// failure. The functions are counted in ctx's runtime, under ctx's name.
func WithContext(ctx context.Context) (*Group, context.Context) {
	if ctx == nil {
		panic(errNilContext("WithContext"))
	}
	g := new(Group)
	g.ctx, g.outcome.cancel = context.WithCancelCause(ctx)
	return g, g.ctx
}

// Go calls f on a new goroutine, first waiting for a place if the group is at its limit.
// f runs even if the group has failed. Only a closed runtime refuses it, and Wait
// then returns [sched.ErrClosed].
func (g *Group) Go(f func() error) {
	if f == nil {
		panic(errNilFunction("Group.Go"))
	}
	g.start(f, true)
}

// TryGo is [Group.Go] if the group is below its limit, and otherwise does
// nothing. It reports whether f was started.
func (g *Group) TryGo(f func() error) bool {
	if f == nil {
		panic(errNilFunction("Group.TryGo"))
	}
	return g.start(f, false)
}

// SetLimit allows n unfinished functions at most. A negative n lifts the limit,
// and 0 admits none. SetLimit panics if the group has unfinished functions.
func (g *Group) SetLimit(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if active := g.active.Load(); active > 0 {
		panic(fmt.Errorf("par: Group.SetLimit while %d of the group's functions are unfinished; call it before Go or after Wait", active))
	}
	g.limited.Store(n >= 0)
	g.places.Limit.Store(int64(n))
}

// Wait waits for every function, also those that the functions add, and returns the
// first error. If one panicked, Wait panics with a [*sched.PanicError] instead. One that
// called [runtime.Goexit], as a test's Fatal does, has merely ended.
func (g *Group) Wait() error {
	g.mu.Lock()
	if g.active.Load() > 0 && g.idle == nil {
		g.idle = new(wait.Signal)
	}
	idle := g.idle
	g.mu.Unlock()
	if idle != nil {
		idle.Await()
	}
	goruntime.Acquire(g)
	g.paths.Leave()
	return g.outcome.claim()
}

// A member is one function of a group.
type member struct {
	engine.Function
	group *Group
	f     func() error
}

func (g *Group) start(f func() error, mayWait bool) bool {
	if !g.stepAbove(0, +1) && !g.enter(mayWait) {
		return false
	}
	m := &member{Function: engine.Function{Label: g.team.Label(), Holds: &g.places}, group: g, f: f}
	if g.team.Measures() {
		m.f = m.measured(f)
	}
	go m.run()
	return true
}

// stepAbove adds to active without the mutex, if that is above floor and there is no limit.
func (g *Group) stepAbove(floor, step int64) bool {
	for active := g.active.Load(); active > floor && !g.limited.Load(); active = g.active.Load() {
		if g.active.CompareAndSwap(active, active+step) {
			return true
		}
	}
	return false
}

// enter takes a place.
func (g *Group) enter(mayWait bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch active := g.active.Load(); {
	case g.limited.Load() && active >= g.places.Limit.Load():
		if !mayWait {
			return false
		}
		granted := new(wait.Signal)
		g.queue = append(g.queue, granted)
		g.mu.Unlock()
		g.places.Await(granted)
		g.mu.Lock()
	case active == 0:
		var err error
		if g.team, _, err = engine.NewTeam(cmp.Or(g.ctx, context.Background())); err != nil {
			g.outcome.fail(err)
			return false
		}
		fallthrough
	default:
		g.active.Add(1)
	}
	if g.limited.Load() { // a limit orders the functions, as errgroup's does
		goruntime.Acquire(g)
	}
	return true
}

func (m *member) run() {
	m.Begin()
	defer m.end()
	m.group.outcome.fail(m.f())
}

func (m *member) end() {
	if recovered := recover(); recovered != nil {
		m.group.outcome.panicked(m.Label, m.Runner().PanicError(recovered))
	}
	m.End()
	m.group.leave()
}

// measured returns f for the race detector, or for the measuring of span.
func (m *member) measured(f func() error) func() error {
	g, start := m.group, m.group.team.Spawning()
	return func() error {
		defer start.Begin(m.Runner(), &g.paths)()
		engine.Isolate(m.Runner(), g, func(*engine.Runner) { g.outcome.fail(f()) })
		return nil
	}
}

// leave hands a place straight to the oldest waiting Go, so that Wait cannot return in between.
func (g *Group) leave() {
	if g.stepAbove(1, -1) {
		return
	}
	var next *wait.Signal
	g.mu.Lock()
	if len(g.queue) > 0 {
		next = popFirst(&g.queue)
	} else if g.active.Add(-1) == 0 {
		g.team.Release()
		next, g.idle, g.team = g.idle, nil, engine.Team{}
	}
	g.mu.Unlock()
	if next != nil {
		next.Set()
	}
}

func popFirst[T any](queue *[]*T) *T {
	first := (*queue)[0]
	(*queue)[0] = nil // for the collector
	*queue = (*queue)[1:]
	return first
}
