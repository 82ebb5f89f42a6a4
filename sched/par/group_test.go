package par_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func TestTheZeroGroup(t *testing.T) {
	var g par.Group
	assert.NoError(t, g.Wait())
	g.Go(succeed)
	assert.NoError(t, g.Wait())
	assert.True(t, g.TryGo(func() error { return errBody }))
	assert.Same(t, errBody, g.Wait())
	g.Go(func() error { return errGivenUp })
	assert.Same(t, errBody, g.Wait(), "the first error stays")
}

func TestAGroupsFirstErrorCancelsItsContext(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		g, ctx := par.WithContext(ctx)
		g.Go(func() error { <-ctx.Done(); return ctx.Err() })
		g.Go(func() error { return errBody })
		<-ctx.Done()
		ran := false
		g.Go(func() error { ran = true; return nil })
		assert.Same(t, errBody, g.Wait())
		assert.Same(t, errBody, context.Cause(ctx))
		assert.True(t, ran, "a function runs even after a failure")
	})
}

func TestWaitCancelsTheContextAndIgnoresItsParent(t *testing.T) {
	g, ctx := par.WithContext(t.Context())
	g.Go(ctx.Err)
	assert.NoError(t, g.Wait())
	assert.Same(t, context.Canceled, context.Cause(ctx))

	g, _ = par.WithContext(ctx)
	g.Go(succeed)
	assert.NoError(t, g.Wait())
}

func TestAGroupsFunctionsMayAddMoreAndMeet(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		g, _ := par.WithContext(ctx)
		numbers, sum := make(chan int), 0
		g.Go(func() error {
			for i := range 10 {
				g.Go(func() error { numbers <- i; return nil })
			}
			for range 10 {
				sum += <-numbers
			}
			return nil
		})
		require.NoError(t, g.Wait())
		assert.Equal(t, 45, sum)
	})
}

func TestAGroupKeepsToItsLimit(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		inTask(ctx, t, func(ctx context.Context) error {
			var g par.Group
			g.SetLimit(3)
			var running, finished atomic.Int64
			assert.NoError(t, par.For(ctx, 500, func(int) {
				g.Go(func() error {
					assert.LessOrEqual(t, running.Add(1), int64(3))
					sched.Yield()
					running.Add(-1)
					finished.Add(1)
					return nil
				})
			}))
			defer func() { assert.EqualValues(t, 500, finished.Load()) }()
			return g.Wait()
		})
	})
}

func TestTryGoAndSetLimit(t *testing.T) {
	var g par.Group
	var gate lock.Event
	held := func() error { return gate.Wait(t.Context()) }
	g.SetLimit(0)
	assert.False(t, g.TryGo(explode))
	g.SetLimit(2)
	assert.Equal(t, []bool{true, true, false}, []bool{g.TryGo(held), g.TryGo(held), g.TryGo(explode)})
	assert.PanicsWithError(t, "par: Group.SetLimit while 2 of the group's functions are unfinished; call it before Go or after Wait",
		func() { g.SetLimit(3) })
	gate.Set()
	require.NoError(t, g.Wait())
	g.SetLimit(-1)
	for range 10 {
		assert.True(t, g.TryGo(held))
	}
	require.NoError(t, g.Wait())
}

func TestAPanicReachesWait(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		g, ctx := par.WithContext(ctx)
		g.SetLimit(2)
		ended := false
		g.Go(func() error {
			defer func() { ended = true }()
			return new(lock.Event).Wait(ctx)
		})
		g.Go(explode)
		g.Go(succeed) // needs the place of one of those
		failure := panicOf(t, func() { _ = g.Wait() })
		assert.True(t, ended)
		assert.Equal(t, "boom", failure.Value)
		assert.Contains(t, string(failure.Stack), "par_test.explode")
	})
}

func TestAGoexitMerelyEndsTheFunction(t *testing.T) {
	ctx, rt := open(t, 1)
	g, inner := par.WithContext(ctx)
	g.SetLimit(1)
	g.Go(func() error { runtime.Goexit(); return errBody })
	g.Go(inner.Err)
	assert.NoError(t, g.Wait())
	assert.NoError(t, rt.Close())
}

func TestWaitReturnsAPanicErrorThatWasReturned(t *testing.T) {
	var g par.Group
	returned := &sched.PanicError{Value: "of some Run"}
	g.Go(func() error { return returned })
	assert.Same(t, returned, g.Wait())
}

func TestAHangDoesNotHideAGroupsPanic(t *testing.T) {
	child := testenv.NewChild(t, func() {
		var g par.Group
		g.Go(explode)
		_ = sched.Sleep(t.Context(), testenv.Patience)
	})
	child.AwaitStderr(t, "sched: this failure has not reached its caller after 1s: sched: task panicked: boom")
	require.NoError(t, child.Process.Kill())
	child.Outcome(t)
}

func TestAGroupUsesItsContextsRuntimeAndName(t *testing.T) {
	ctx, rt := open(t, 1)
	g, _ := par.WithContext(sched.WithName(ctx, "fetch"))
	g.Go(succeed)
	require.NoError(t, g.Wait())
	awaitNamed(t, rt, "fetch")

	require.NoError(t, rt.Close())
	g.Go(explode)
	assert.False(t, g.TryGo(explode))
	assert.ErrorIs(t, g.Wait(), sched.ErrClosed)
}

func TestAGroupNamesMistakes(t *testing.T) {
	var g par.Group
	assert.PanicsWithError(t, "par: Group.Go with a nil function", func() { g.Go(nil) })
	assert.PanicsWithError(t, "par: Group.TryGo with a nil function", func() { g.TryGo(nil) })
	assert.PanicsWithError(t, "par: WithContext with a nil context; pass context.Background() if there is no other",
		func() { par.WithContext(nil) }) //nolint:staticcheck // the mistake under test
}

func TestAGroupsTasksAreCountedWhenWaitReturns(t *testing.T) {
	ctx, rt := open(t, 2)
	for round := range int64(testenv.Scaled(2000)) {
		g, _ := par.WithContext(ctx)
		g.Go(succeed)
		require.NoError(t, g.Wait())
		require.Equal(t, round+1, threads(t, rt, "count/cumulative"))
	}
}

// A runner still holds a fork's rethrown panic when someone else has recovered it.
func TestARunNeverGetsAnEarlierPanic(t *testing.T) {
	ctx, rt := open(t, 1)
	err := rt.Run(ctx, func(task *sched.Task) error {
		panicInAnotherTask := func(value string) {
			sched.Join(task.Named(value), func(*sched.Task) { panic(value) }, func(*sched.Task) {})
		}
		assert.PanicsWithValue(t, "earlier", func() { panicInAnotherTask("earlier") })
		g, _ := par.WithContext(task.Context())
		g.Go(func() error { panicInAnotherTask("later"); return nil })
		return g.Wait()
	})
	var failure *sched.PanicError
	require.ErrorAs(t, err, &failure)
	require.Equal(t, "later", failure.Value)
}
