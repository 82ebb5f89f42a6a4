package explore

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// twice runs a body in two threads, and waits for both.
func twice(body func(self int)) {
	Go("first", func() { body(0) })
	Go("second", func() { body(1) })
	Join()
}

func counter(add func(*Integer[int32], *Mutex)) func() {
	return func() {
		n, mu := new(Integer[int32]), new(Mutex)
		twice(func(int) { add(n, mu) })
		Assert(n.Load() == 2, "both count")
	}
}

func loadAndStore(n *Integer[int32], _ *Mutex) { n.Store(n.Load() + 1) }

type flag interface {
	Load() int64
	Store(int64)
}

// dekker is right only if a load cannot overtake the store before it.
func dekker(flags ...flag) {
	var saw [2]int64
	twice(func(self int) {
		flags[self].Store(1)
		saw[self] = flags[1-self].Load()
	})
	Assert(saw != [2]int64{}, "one sees the other")
}

func TestKnownPrograms(t *testing.T) {
	for name, tc := range map[string]struct {
		failure string
		program func()
	}{
		"atomic addition": {"", counter(func(n *Integer[int32], _ *Mutex) { n.Add(1) })},
		"lost update":     {"both count", counter(loadAndStore)},
		"update under a mutex": {"", counter(func(n *Integer[int32], mu *Mutex) {
			mu.Lock()
			defer mu.Unlock()
			loadAndStore(n, mu)
		})},
		"Dekker with atomics":       {"", func() { dekker(new(Integer[int64]), new(Integer[int64])) }},
		"Dekker with relaxed words": {"one sees the other", func() { dekker(new(RelaxedInt64), new(RelaxedInt64)) }},
		"two relaxed writers": {"one writer", func() {
			var w RelaxedInt64
			twice(func(int) { w.Store(1); Yield() })
		}},
		"locks in opposite orders": {"deadlock", func() {
			var mu [2]Mutex
			twice(func(self int) {
				mu[self].Lock()
				mu[1-self].Lock()
				mu[0].Unlock()
				mu[1].Unlock()
			})
		}},
		"endless spin": {"livelock", func() {
			for never := new(Bool); !never.Load(); {
				continue
			}
		}},
		"panic": {"panic in second: boom", func() {
			twice(func(self int) {
				if Yield(); self == 1 {
					panic("boom")
				}
			})
		}},
		"send to a full channel": {"deadlock", func() {
			ch := make(chan int, 1)
			twice(func(self int) { Sending(ch) <- self })
		}},
		"send and receive": {"", func() {
			ch := make(chan int, 1)
			Go("sender", func() { Sending(ch) <- 1; Sending(ch) <- 2 })
			first := <-Receiving(ch)
			Assert(first == 1 && <-Receiving(ch) == 2, "in order")
		}},
		"select takes any ready case": {"only the first", func() {
			ch := make(chan int)
			close(Closing(ch))
			Assert(Select(false, ReceiveCase(ch), ReceiveCase(ch)) == 0, "only the first")
		}},
		"select may come too early": {"no default", func() {
			ch := make(chan int)
			Go("closer", func() { close(Closing(ch)) })
			Assert(Select(true, ReceiveCase(ch)) == 0, "no default")
		}},
		"AfterFunc runs unless stopped": {"", func() {
			ctx, cancel := WithCancel()
			Go("canceller", cancel)
			ran := false
			stopped := AfterFunc(ctx, func() { ran = true })()
			Join()
			Assert(ran != stopped && ctx.Err() != nil, "one or the other")
		}},
		"every choice": {"not the last", func() { Assert(Choose(3) != 2, "not the last") }},
	} {
		t.Run(name, func(t *testing.T) {
			result := Run(Unbounded, tc.program)
			require.Equal(t, tc.failure == "", result.Exhaustive, "%v", result.Failure)
			if tc.failure != "" {
				require.Contains(t, result.Failure.Reason, tc.failure)
			}
		})
	}
}

func TestABoundThatHidesABugIsReported(t *testing.T) {
	result := Run(0, counter(loadAndStore))
	require.Nil(t, result.Failure)
	require.False(t, result.Exhaustive)
	require.NotNil(t, Run(1, counter(loadAndStore)).Failure)
}

func TestAFailureShowsItsSchedule(t *testing.T) {
	var steps []string
	for _, line := range Run(1, counter(loadAndStore)).Failure.Schedule {
		require.Contains(t, line, "explore_test.go:")
		steps = append(steps, strings.Join(strings.Fields(line)[:3], " "))
	}
	require.Equal(t, []string{"first loads 0", "second loads 0", "second stores 1", "first stores 1", "main loads 1"}, steps)
}

func TestAProgramThatChangesIsRefused(t *testing.T) {
	ways := 1
	result := Run(0, func() {
		ways++
		Choose(ways)
	})
	require.Contains(t, result.Failure.Reason, "not deterministic")
}
