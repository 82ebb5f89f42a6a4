package par

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/wait"
)

// A OnceMap computes a value once for each key, however many callers ask, and keeps it.
// The computation may use this package, and may ask for other keys, of any OnceMap.
type OnceMap[K comparable, V any] struct {
	compute func(context.Context, K) (V, error)
	results sync.Map // K → *onceResult[V]
}

// NewOnceMap returns an empty map whose values come from compute. That must pass its context on
// when it asks for other keys: the context tells who is asking, and so reveals a cycle.
func NewOnceMap[K comparable, V any](compute func(ctx context.Context, key K) (V, error)) *OnceMap[K, V] {
	return &OnceMap[K, V]{compute: compute}
}

// A CycleError says that the computation of a key needs its own result.
type CycleError struct {
	// Keys holds the cycle. Each key needs the next, and the last is the first again.
	// They may be of different maps, and so of different types.
	Keys []any
}

func (e *CycleError) Error() string {
	names := make([]string, len(e.Keys))
	for i, key := range e.Keys {
		names[i] = fmt.Sprintf("%q", fmt.Sprint(key))
	}
	return "par: dependency cycle: " + strings.Join(names, " -> ")
}

// Get returns the key's result. The first caller computes it, with its own context, and
// the others wait; a task that waits frees its worker. A wait ends early with the cause of
// ctx, and with a [*CycleError] if it could never end.
//
// An error is kept like a value, and after a panic every caller panics with a [*sched.PanicError].
// But nothing is kept of a computation that fails once its context is done, or that calls
// [runtime.Goexit]. The next caller starts again, so one caller's cancellation never fails another.
func (m *OnceMap[K, V]) Get(ctx context.Context, key K) (none V, _ error) {
	if err := check(ctx, "OnceMap.Get", 0, m.compute == nil); err != nil {
		return none, err
	}
	if key != key { //nolint:gocritic,staticcheck // true of a NaN
		return none, fmt.Errorf("par: OnceMap.Get with the key %v, which does not equal itself", key)
	}
	for {
		stored, found := m.results.Load(key)
		if !found {
			if ctx.Err() != nil {
				return none, context.Cause(ctx)
			}
			stored, found = m.results.LoadOrStore(key, &onceResult[V]{computation: computation{key: key}})
		}
		r, _ := stored.(*onceResult[V])
		if !found {
			m.fill(ctx, key, r)
		} else if err := r.await(ctx); err != nil {
			return none, err
		}
		if r.panic != nil {
			panic(r.panic)
		}
		if !found || !r.abandoned {
			return r.value, r.err
		}
	}
}

// GetAll is [OnceMap.Get] for several keys in parallel, with the values in the order of the keys.
// A failure does not cancel the other keys, whose results others may need. The error is that
// of the earliest key that has one.
func (m *OnceMap[K, V]) GetAll(ctx context.Context, keys []K, opts ...Option) ([]V, error) {
	if err := check(ctx, "OnceMap.GetAll", 0, m.compute == nil); err != nil {
		return nil, err
	}
	values, errs := make([]V, len(keys)), make([]error, len(keys))
	if err := For(ctx, len(keys), func(i int) { values[i], errs[i] = m.Get(ctx, keys[i]) }, opts...); err != nil {
		return nil, err
	}
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return values, nil
}

// Forget drops a key's result, so that the next Get computes it again. Those who are
// waiting for it already still get the old one.
func (m *OnceMap[K, V]) Forget(key K) { m.results.Delete(key) }

type onceResult[V any] struct {
	computation

	// These are written before done is set.
	value     V
	err       error
	panic     *engine.PanicError
	abandoned bool
}

func (m *OnceMap[K, V]) fill(ctx context.Context, key K, r *onceResult[V]) {
	defer computationIn(ctx).need(&r.computation)()
	returned := false
	defer func() {
		if value := recover(); value != nil {
			r.panic = engine.Caller().PanicError(value)
		} else if r.abandoned = !returned || r.err != nil && ctx.Err() != nil; r.abandoned {
			m.results.CompareAndDelete(key, r)
		}
		r.done.Set()
	}()
	r.value, r.err = m.compute(context.WithValue(ctx, computationKey{}, &r.computation), key)
	returned = true
}

// A computation is a node in the graph of who waits for whom. Each waiter adds its edge and
// then looks for a way back to itself, so whoever adds the last edge of a cycle finds it.
type computation struct {
	key  any
	done wait.Signal

	mu    sync.Mutex
	needs map[*computation]int // how many of its calls of Get wait for each
}

type computationKey struct{}

// computationIn returns nil outside any.
func computationIn(ctx context.Context) *computation {
	c, _ := ctx.Value(computationKey{}).(*computation)
	return c
}

// need adds an edge, until remove. c may be nil.
func (c *computation) need(other *computation) (remove func()) {
	if c == nil {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.needs == nil {
		c.needs = map[*computation]int{}
	}
	c.needs[other]++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.needs[other]--; c.needs[other] == 0 {
			delete(c.needs, other)
		}
		if len(c.needs) == 0 {
			c.needs = nil // the result may be kept for long
		}
	}
}

func (c *computation) await(ctx context.Context) error {
	if c.done.IsSet() {
		return nil
	}
	if asker := computationIn(ctx); asker != nil && !asker.done.IsSet() {
		defer asker.need(c)()
		if keys := c.pathTo(asker, map[*computation]bool{}); keys != nil {
			slices.Reverse(keys)
			return &CycleError{append(keys, c.key)}
		}
	}
	return c.done.Wait(ctx, wait.Current())
}

// pathTo returns the keys on a way from c to goal, the goal's first, or nil if there is none.
func (c *computation) pathTo(goal *computation, seen map[*computation]bool) []any {
	if c == goal {
		return []any{c.key}
	}
	if seen[c] {
		return nil
	}
	seen[c] = true
	c.mu.Lock()
	needs := slices.Collect(maps.Keys(c.needs))
	c.mu.Unlock()
	for _, next := range needs {
		if keys := next.pathTo(goal, seen); keys != nil {
			return append(keys, c.key)
		}
	}
	return nil
}
