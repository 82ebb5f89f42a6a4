package par_test

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func TestOnceMapOnRandomGraphs(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		rapid.Check(t, func(t *rapid.T) {
			n, acyclic := rapid.IntRange(1, 20).Draw(t, "nodes"), rapid.Bool().Draw(t, "acyclic")
			edges := generate(n, func(from int) []int {
				to := rapid.SliceOfN(rapid.IntRange(0, n-1), 0, 3).Draw(t, "edges")
				return slices.DeleteFunc(to, func(to int) bool { return acyclic && to >= from })
			})
			// paths stays 0 for the nodes that reach a cycle.
			paths := make([]int, n)
			for range n {
				for node, needs := range edges {
					if !slices.ContainsFunc(needs, func(to int) bool { return paths[to] == 0 }) {
						paths[node] = 1
						for _, to := range needs {
							paths[node] += paths[to]
						}
					}
				}
			}
			calls := make([]atomic.Int64, n)
			var m *par.OnceMap[int, int]
			m = par.NewOnceMap(func(ctx context.Context, node int) (int, error) {
				calls[node].Add(1)
				sched.Yield()
				below, err := m.GetAll(ctx, edges[node])
				total := 1
				for _, count := range below {
					total += count
				}
				return total, err
			})
			got, errs := make([]int, n), make([]error, n)
			require.NoError(t, par.For(ctx, n, func(node int) { got[node], errs[node] = m.Get(ctx, node) }))
			for node, want := range paths {
				require.EqualValues(t, 1, calls[node].Load())
				if want > 0 {
					require.NoError(t, errs[node])
					require.Equal(t, want, got[node])
					continue
				}
				var cycle *par.CycleError
				require.ErrorAs(t, errs[node], &cycle)
				require.Greater(t, len(cycle.Keys), 1)
				require.Equal(t, cycle.Keys[0], cycle.Keys[len(cycle.Keys)-1])
				for i, key := range cycle.Keys[1:] {
					from, _ := cycle.Keys[i].(int)
					require.Contains(t, edges[from], key)
				}
			}
		})
	})
}

func TestOnceMapFindsACycleBetweenCallersAndMaps(t *testing.T) {
	ctx, _ := open(t, 2)
	met := make(chan struct{})
	var byName *par.OnceMap[string, int]
	byNumber := par.NewOnceMap(func(ctx context.Context, _ int) (int, error) { met <- struct{}{}; return byName.Get(ctx, "one") })
	byName = par.NewOnceMap(func(ctx context.Context, _ string) (int, error) { <-met; return byNumber.Get(ctx, 1) })
	errs := make(chan error)
	go func() { _, err := byName.Get(ctx, "one"); errs <- err }()
	go func() { _, err := byNumber.Get(ctx, 1); errs <- err }()
	for range 2 {
		require.Regexp(t, `cycle: ("1" -> "one" -> "1"|"one" -> "1" -> "one")$`, <-errs)
	}
}

func TestOnceMapKeepsCancellationsApart(t *testing.T) {
	ctx, _ := open(t, 2)
	started := make(chan struct{})
	var calls atomic.Int64
	m := par.NewOnceMap(func(ctx context.Context, key int) (int, error) {
		if calls.Add(1) > 1 {
			return key, nil
		}
		close(started)
		<-ctx.Done()
		return 0, context.Cause(ctx)
	})
	first, cancel := context.WithCancelCause(ctx)
	var g par.Group
	g.Go(func() error { _, err := m.Get(first, 7); assert.Equal(t, errGivenUp, err); return nil })
	<-started
	g.Go(func() error { value, err := m.Get(ctx, 7); assert.Equal(t, 7, value); return err })

	impatient, leave := context.WithCancel(ctx)
	leave()
	_, err := m.Get(impatient, 7)
	require.Equal(t, context.Canceled, err)

	cancel(errGivenUp)
	require.NoError(t, g.Wait())
	require.EqualValues(t, 2, calls.Load())
}

func TestOnceMapKeepsFailures(t *testing.T) {
	calls := 0
	m := par.NewOnceMap(func(_ context.Context, key float64) (int, error) {
		if calls++; key == 1 {
			panic("snapped")
		} else if calls == 4 {
			runtime.Goexit()
		}
		return 0, errBody
	})
	get := func(key float64) error { _, err := m.Get(t.Context(), key); return err }
	for range 2 {
		require.Equal(t, errBody, get(0))
		require.Equal(t, "snapped", panicOf(t, func() { _ = get(1) }).Value)
	}
	require.Equal(t, 2, calls)
	m.Forget(0)
	require.Equal(t, errBody, get(0))
	require.Equal(t, 3, calls)

	exited := make(chan struct{})
	go func() { defer close(exited); _ = get(2) }()
	<-exited
	require.Equal(t, errBody, get(2))
	require.ErrorContains(t, get(math.NaN()), "does not equal itself")
}
