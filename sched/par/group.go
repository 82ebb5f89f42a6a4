package par

import (
	"context"
	"fmt"
	"sync"

	"github.com/spindle/spindle/internal/hook"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/lock"
)

// A Group runs functions as tasks, and waits for them. It replaces the Group of
// golang.org/x/sync/errgroup method for method, but a panic in a function reaches
// [Group.Wait], and a task that waits in Go or Wait frees its worker.
//
// The zero Group has no limit and cancels nothing. A Group must not be copied
// after its first use.
type Group struct {
	ctx     context.Context // chooses the runtime and the tasks' name; nil in the zero Group
	outcome outcome
	paths   span.Meeting

	mu      sync.Mutex // guards the rest
	active  int        // functions that have a place, started or not
	limited bool
	limit   int
	queue   []*lock.Event // calls of Go that wait for a place, oldest first
	idle    *lock.Event   // made by Wait, and set when active reaches 0
}

// WithContext returns a Group, and a context derived from ctx that is cancelled
// when one of the functions fails or when Wait returns. Its cause is the first
// failure. The functions run on ctx's runtime, under ctx's name.
func WithContext(ctx context.Context) (*Group, context.Context) {
	if ctx == nil {
		panic(errNilContext("WithContext"))
	}
	g := new(Group)
	g.ctx, g.outcome.cancel = context.WithCancelCause(ctx)
	return g, g.ctx
}

// Go queues f as a task, first waiting for a place if the group is at its limit.
// f runs even if the group has failed. Only a closed runtime refuses it, and Wait
// then returns [sched.ErrClosed].
func (g *Group) Go(f func() error) {
	if f == nil {
		panic(errNilFunction("Group.Go"))
	}
	g.mu.Lock()
	var turn *lock.Event
	if !g.enter() {
		turn = new(lock.Event)
		g.queue = append(g.queue, turn)
	}
	g.mu.Unlock()
	await(turn)
	g.start(f)
}

// TryGo is [Group.Go] if the group is below its limit, and otherwise does
// nothing. It reports whether f was queued.
func (g *Group) TryGo(f func() error) bool {
	if f == nil {
		panic(errNilFunction("Group.TryGo"))
	}
	g.mu.Lock()
	entered := g.enter()
	g.mu.Unlock()
	return entered && g.start(f)
}

// SetLimit allows n unfinished functions at most. A negative n lifts the limit,
// and 0 admits none. SetLimit panics if the group has unfinished functions.
func (g *Group) SetLimit(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.active > 0 {
		panic(fmt.Errorf("par: Group.SetLimit while %d of the group's functions are unfinished; call it before Go or after Wait", g.active))
	}
	g.limited, g.limit = n >= 0, n
}

// Wait waits for every function, also those that the functions add, and returns the
// first error. If one panicked or called [runtime.Goexit], Wait panics with a
// [*sched.PanicError] instead.
func (g *Group) Wait() error {
	g.mu.Lock()
	if g.active > 0 && g.idle == nil {
		g.idle = new(lock.Event)
	}
	idle := g.idle
	g.mu.Unlock()
	await(idle)
	g.paths.Leave()
	return g.outcome.claim()
}

// enter takes a place if one is free. The caller holds mu.
func (g *Group) enter() bool {
	if g.limited && g.active >= g.limit {
		return false
	}
	g.active++
	return true
}

func (g *Group) start(f func() error) bool {
	ctx := g.ctx
	if ctx == nil {
		ctx = context.Background()
	}
	err := hook.Go(ctx, func() { g.outcome.watch(f, g.leave) })
	if err != nil {
		g.outcome.fail(err)
		g.leave()
	}
	return err == nil
}

// leave hands a place straight to the oldest waiting Go, so that Wait cannot
// return in between.
func (g *Group) leave() {
	g.paths.Arrive()
	var next *lock.Event
	g.mu.Lock()
	if len(g.queue) > 0 {
		next = popFirst(&g.queue)
	} else if g.active--; g.active == 0 {
		next, g.idle = g.idle, nil
	}
	g.mu.Unlock()
	if next != nil {
		next.Set()
	}
}

// await waits for an event, if there is one.
func await(event *lock.Event) {
	if event != nil {
		_ = event.Wait(context.Background()) // that context is never done
	}
}

func popFirst[T any](queue *[]*T) *T {
	first := (*queue)[0]
	(*queue)[0] = nil // for the collector
	*queue = (*queue)[1:]
	return first
}
