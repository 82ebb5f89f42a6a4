package sched_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

var errFirst, errSecond = errors.New("first"), errors.New("second")

//go:noinline
func explode(*sched.Task) { panic(io.ErrUnexpectedEOF) }

//go:noinline
func quit(*sched.Task) { runtime.Goexit() }

func TestTheFirstErrorWinsAndAppliedTasksStillRun(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var sawIt atomic.Int32
		err := rt.Run(context.Background(), func(task *sched.Task) error {
			task.Fail(nil)
			assert.NoError(t, task.Context().Err())
			task.Fail(errFirst)
			for range 100 {
				task.Apply(func(task *sched.Task) {
					if errors.Is(context.Cause(task.Context()), errFirst) {
						sawIt.Add(1)
					}
				})
			}
			return errSecond
		})
		require.Same(t, errFirst, err)
		require.EqualValues(t, 100, sawIt.Load())
	})
}

func TestARunIsNoSuccessIfItsTasksSawTheCancellationFirst(t *testing.T) {
	ctx, cancel := testenv.WithUnheardCancel(t.Context())
	require.Same(t, errFirst, open(t, 1).Run(ctx, func(*sched.Task) error {
		cancel(errFirst)
		return nil
	}))
}

func TestCancellingOneRunLeavesTheOthers(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var never, later lock.Event
		endOther := begin(t, rt, func(task *sched.Task) { assert.NoError(t, later.Wait(task.Context())) })
		type key struct{}
		ctx, cancel := context.WithCancel(context.WithValue(context.Background(), key{}, 7))
		var released atomic.Int32
		result := make(chan error)
		go func() {
			result <- rt.Run(ctx, func(task *sched.Task) error {
				assert.Equal(t, 7, task.Context().Value(key{}))
				for range 100 {
					task.Apply(func(task *sched.Task) {
						assert.ErrorIs(t, never.Wait(task.Context()), context.Canceled)
						released.Add(1)
					})
				}
				return nil
			})
		}()
		awaitSuspended(t, rt, 101)
		cancel()
		require.ErrorIs(t, <-result, context.Canceled)
		require.EqualValues(t, 100, released.Load())
		later.Set()
		endOther()
	})
}

func TestAHolderPanicsWhileOthersWait(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var mu lock.Mutex
		var asked atomic.Int32
		var allAsked, never lock.Event
		served := 0
		err := rt.Run(context.Background(), func(task *sched.Task) error {
			mu.Lock()
			defer mu.Unlock()
			for range 10 {
				task.Apply(func(task *sched.Task) {
					if asked.Add(1) == 10 {
						allAsked.Set()
					}
					mu.Lock()
					served++
					mu.Unlock()
					assert.Error(t, never.Wait(task.Context()))
				})
			}
			assert.NoError(t, allAsked.Wait(task.Context()))
			explode(task)
			return nil
		})
		var panicked *sched.PanicError
		require.ErrorAs(t, err, &panicked)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.Contains(t, strings.Split(string(panicked.Stack), "\n")[1], "sched_test.explode", "the first frame")
		require.Equal(t, 10, served)
		require.EqualValues(t, 11, total(t, rt.Snapshot(), "count/cumulative"))
	})
}

func TestAnEarlierErrorDoesNotHideAPanic(t *testing.T) {
	err := open(t, 1).Run(context.Background(), func(task *sched.Task) error {
		task.Apply(explode)
		return errFirst
	})
	require.ErrorIs(t, err, errFirst)
	require.ErrorContains(t, err, "sched_test.explode")
}

func TestADeferredCallMayWaitDuringAPanicOrGoexit(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		for want, fail := range map[string]func(*sched.Task){"sched_test.explode": explode, "sched_test.quit": quit} {
			err := rt.Run(context.Background(), func(task *sched.Task) error {
				defer run(t, rt, func(task *sched.Task) { tree(task, 5) })
				fail(task)
				return nil
			})
			require.ErrorContains(t, err, want)
		}
	})
}

func TestGoexitFailsTheRunAndKeepsThePool(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, workers int) {
		err := rt.Run(context.Background(), func(task *sched.Task) error {
			for range 10 * workers {
				task.Apply(quit)
			}
			return nil
		})
		require.ErrorContains(t, err, "runtime.Goexit")
		require.ErrorContains(t, err, "sched_test.quit")
		require.EqualValues(t, 10*workers+1, total(t, rt.Snapshot(), "count/cumulative"))
		occupy(t, rt, workers)()
	})
}

func TestFailuresOutsideAnyRun(t *testing.T) {
	t.Run("go to the handler", func(t *testing.T) {
		var got []string
		rt := open(t, 1, sched.OnFailure(func(err error) { got = append(got, strings.Split(err.Error(), "\n")[0]) }))
		for _, f := range []func(*sched.Task){explode, quit, func(task *sched.Task) { task.Fail(errFirst) }} {
			require.NoError(t, rt.Apply(f))
		}
		require.NoError(t, rt.Close())
		require.ElementsMatch(t, []string{"sched: task panicked: unexpected EOF", "sched: task called runtime.Goexit", "first"}, got)
	})
	t.Run("or to Close", func(t *testing.T) {
		rt := open(t, 1)
		require.NoError(t, rt.Apply(func(task *sched.Task) {
			task.Fail(errFirst)
			assert.NoError(t, task.Context().Err())
		}))
		require.ErrorIs(t, rt.Close(), errFirst)
	})
	for name, opts := range map[string][]sched.Option{
		"but a panic ends the process": nil,
		"as does one in the handler":   {sched.OnFailure(func(error) { explode(nil) })},
	} {
		t.Run(name, func(t *testing.T) {
			got := testenv.NewChild(t, func() {
				rt := open(t, 1, opts...)
				require.NoError(t, rt.Apply(explode))
				require.NoError(t, rt.Close())
			}).Outcome(t)
			require.Equal(t, 2, got.Status)
			require.Contains(t, got.Stderr, "panic: sched: task panicked: unexpected EOF")
			require.Contains(t, got.Stderr, "sched_test.explode")
		})
	}
}

// hangAfterPanic panics while it holds a mutex that another task wants.
func hangAfterPanic(task *sched.Task) error {
	mu := lock.NewMutex("abandoned")
	mu.Lock()
	task.Apply(func(*sched.Task) { mu.Lock() })
	explode(task)
	return nil
}

func TestAHangNeverHidesAPanic(t *testing.T) {
	t.Parallel() // it waits for the alarm
	child := testenv.NewChild(t, func() {
		go time.Sleep(time.Hour) // so that Go sees no deadlock
		_ = open(t, 1).Run(context.Background(), hangAfterPanic)
	})
	child.AwaitStderr(t, "sched_test.explode")
	require.NoError(t, child.Process.Kill())
	require.Contains(t, child.Outcome(t).Stderr, "this failure has not reached its caller after 1s")
}

func TestCloseDrainsAndLetsTasksSpawn(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		var closing lock.Event
		var ran atomic.Int32
		count := func(*sched.Task) { ran.Add(1) }
		require.NoError(t, rt.Apply(func(task *sched.Task) {
			assert.NoError(t, closing.Wait(task.Context()))
			assert.ErrorContains(t, rt.Close(), "own tasks")
			task.Apply(count)
			assert.NoError(t, rt.Apply(count))
			run(t, rt, count)
		}))
		var closers sync.WaitGroup
		for range 2 {
			closers.Go(func() {
				assert.NoError(t, rt.Close())
				assert.EqualValues(t, 3, ran.Load())
			})
		}
		testenv.Await(t, "Close has begun", func() bool { return rt.Apply(nothing) != nil })
		closing.Set()
		closers.Wait()
	})
}

func TestSubmissionsRaceWithClose(t *testing.T) {
	defer testenv.AwaitNoLeaks(t, goleak.IgnoreCurrent())
	for round := range testenv.Scaled(1000) {
		bind := []sched.Binding{sched.BindScatter, sched.BindNone}[round%2]
		rt, err := sched.New(sched.Workers(1+round%3), sched.Bind(bind))
		require.NoError(t, err)
		var accepted, ran atomic.Int64
		var all sync.WaitGroup
		for i := range 10 {
			if i%5 == 3 {
				all.Go(func() { assert.NoError(t, rt.Close()) })
				continue
			}
			all.Go(func() {
				for n := range 20 {
					var err error
					if n%10 == i {
						err = rt.Run(context.Background(), func(*sched.Task) error { ran.Add(1); return nil })
					} else {
						err = rt.Apply(func(*sched.Task) { ran.Add(1) })
					}
					if err != nil {
						assert.ErrorIs(t, err, sched.ErrClosed)
						return
					}
					accepted.Add(1)
				}
			})
		}
		all.Wait()
		require.Equal(t, accepted.Load(), ran.Load(), "round %d", round)
		require.Equal(t, ran.Load(), total(t, rt.Snapshot(), "count/cumulative"))
	}
}

// message returns the text of the error or the panic of a call.
func message(call func() error) (text string) {
	defer func() {
		if value := recover(); value != nil {
			text = fmt.Sprint(value)
		}
	}()
	return fmt.Sprint(call())
}

func TestMistakesAreNamed(t *testing.T) {
	ctx := context.Background()
	rt, closed := open(t, 1), open(t, 1)
	var noContext context.Context
	var ended, afterClose *sched.Task
	run(t, rt, func(task *sched.Task) { ended = task })
	require.NoError(t, closed.Apply(func(task *sched.Task) { afterClose = task }))
	require.NoError(t, closed.Close())

	with := func(opt sched.Option) func() error {
		return func() error { _, err := sched.New(opt); return err }
	}
	inTask := func(f func(*sched.Task)) func() error {
		return func() error { return rt.Run(ctx, func(task *sched.Task) error { f(task); return nil }) }
	}
	for name, tc := range map[string]struct {
		call func() error
		want string
	}{
		"zero workers":       {with(sched.Workers(0)), `Workers.*\b0\b.*1 to 4096`},
		"negative workers":   {with(sched.Workers(-3)), `Workers.*-3`},
		"too many workers":   {with(sched.Workers(1 << 20)), `1048576.*4096`},
		"unknown binding":    {with(sched.Bind("tight")), `Bind.*tight.*none`},
		"nil option":         {with(nil), `nil Option`},
		"nil handler":        {with(sched.OnFailure(nil)), `OnFailure with a nil function`},
		"nil root":           {func() error { return rt.Run(ctx, nil) }, `Run with a nil function`},
		"nil context":        {func() error { return rt.Run(noContext, nil) }, `nil context`},
		"nil from outside":   {func() error { return rt.Apply(nil) }, `Apply with a nil function`},
		"nil closure":        {inTask(func(task *sched.Task) { task.Apply(nil) }), `Apply with a nil function`},
		"nil typed":          {inTask(func(task *sched.Task) { sched.Apply(task, nil, 1) }), `Apply with a nil function`},
		"nil task":           {func() error { tree(nil, 1); return nil }, `nil or zero \*Task`},
		"zero task":          {func() error { tree(new(sched.Task), 1); return nil }, `nil or zero \*Task`},
		"Apply after Close":  {func() error { return closed.Apply(nothing) }, `runtime is closed`},
		"Run after Close":    {func() error { return closed.Run(ctx, hangAfterPanic) }, `runtime is closed`},
		"task after Close":   {func() error { afterClose.Apply(nothing); return nil }, `kept after Close`},
		"task after Run":     {func() error { ended.Apply(nothing); return nil }, `Apply on a \*Task whose Run has ended`},
		"same, in a task":    {inTask(func(*sched.Task) { ended.Apply(nothing) }), `Run has ended`},
		"Fail after Run":     {func() error { ended.Fail(errFirst); return nil }, `Fail on a \*Task whose Run has ended`},
		"nil to Fork":        {inTask(func(task *sched.Task) { sched.Fork[int, int](task, nil, 1, 2) }), `Fork with a nil function`},
		"nil to Join":        {inTask(func(task *sched.Task) { sched.Join(task, nothing, nil) }), `Join with a nil function`},
		"nil to Async":       {inTask(func(task *sched.Task) { sched.Async[int](task, nil) }), `Async with a nil function`},
		"nil future":         {func() error { sched.WhenAll[int](nil); return nil }, `WhenAll with a nil future`},
		"any of none":        {func() error { _, err := sched.WhenAny[int]().Get(ctx); return err }, `WhenAny of no futures`},
		"Fork after Run":     {func() error { sched.Join(ended, nothing, nothing); return nil }, `Fork on a \*Task whose Run has ended`},
		"Async after Run":    {func() error { sched.Async(ended, one); return nil }, `Async on a \*Task whose Run has ended`},
		"closed, by context": {func() error { return sched.Run(sched.WithRuntime(ctx, closed), sevenTasks) }, `runtime is closed`},
		"negative bound":     {with(sched.MaxPending(-1)), `MaxPending.*-1`},
		"fulfilled twice": {func() error {
			p := sched.NewPromise[int]()
			p.Fulfil(1, nil)
			p.Fulfil(2, nil)
			return nil
		}, `promise fulfilled twice`},
		"unlock":          {inTask(func(*sched.Task) { new(lock.Mutex).Unlock() }), `unlock of unlocked mutex`},
		"unknown counter": {func() error { _, err := rt.Snapshot().Value("/threads/idle-rat"); return err }, `(?s)unknown counter.*/threads/idle-rate`},
	} {
		t.Run(name, func(t *testing.T) { require.Regexp(t, tc.want, message(tc.call)) })
	}
}
