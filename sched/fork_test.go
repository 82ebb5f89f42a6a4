package sched_test

import (
	"context"
	"io"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func fib(t *sched.Task, n int) int {
	if n < 2 {
		return n
	}
	a, b := sched.Fork(t, fib, n-1, n-2)
	return a + b
}

func TestEachForkIsInlinedOrBecomesATask(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		n, want, forks := 20, 6765, 10_945 // fib(n+1) - 1
		if testenv.Slow() {
			n, want, forks = 15, 610, 986
		}
		run(t, rt, func(task *sched.Task) { assert.Equal(t, want, fib(task, n)) })
		s := rt.Snapshot()
		require.EqualValues(t, forks, total(t, s, "count/inlined")+total(t, s, "count/cumulative")-1)
	})
}

func TestTwoLongHalvesUseTwoWorkers(t *testing.T) {
	pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
		for depth := range 12 {
			attend := meeting(2)
			var descend func(*sched.Task, int)
			descend = func(task *sched.Task, left int) {
				if left == 0 {
					sched.Join(task, func(*sched.Task) { attend() }, func(*sched.Task) { attend() })
				} else { // with brief halves queued above it
					sched.Join(task, func(task *sched.Task) { descend(task, left-1) }, nothing)
				}
			}
			testenv.Await(t, "the runtime is idle", func() bool { return total(t, rt.Snapshot(), "count/instantaneous/all") == 0 })
			run(t, rt, func(task *sched.Task) { descend(task, depth%3) })
		}
		require.Zero(t, total(t, rt.Snapshot(), "count/spares"))
	})
}

// recursionDepth returns how many calls of its caller are on the stack.
func recursionDepth() (calls int) {
	stack := make([]uintptr, 200)
	frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack)])
	caller, more := frames.Next()
	for calls = 1; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == caller.Function {
			calls++
		}
	}
	return calls
}

// It counts levels, because a level takes more frames where its fork is queued than where it is inlined.
func TestStackDepthFollowsTheTree(t *testing.T) {
	type node struct{ height, level int }
	var leaves atomic.Int64
	var descend func(*sched.Task, node) int
	descend = func(task *sched.Task, n node) int {
		if n.height > 0 {
			a, b := sched.Fork(task, descend, node{n.height - 1, n.level + 1}, node{(n.height - 1) / 4, n.level + 1})
			return a + b
		}
		if leaves.Add(1)%100 == 0 {
			assert.LessOrEqual(t, recursionDepth(), n.level) // a stolen half starts a stack of its own
		}
		return 1
	}
	run(t, open(t, 2), func(task *sched.Task) {
		for range many / 10 {
			task.Apply(func(task *sched.Task) { assert.Equal(t, 19, descend(task, node{height: 10, level: 1})) })
		}
	})
}

func TestATaskAppliedInAHalfBelongsToTheRun(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		for _, applied := range []int{1, 200} { // the second half lies just under them, or deep
			var joined lock.Event
			var ran atomic.Int32
			run(t, rt, func(task *sched.Task) {
				task.Apply(nothing)
				sched.Join(task, func(task *sched.Task) {
					for range applied {
						task.Apply(func(task *sched.Task) {
							assert.NoError(t, joined.Wait(task.Context()))
							ran.Add(1)
						})
					}
				}, func(*sched.Task) { ran.Add(1) })
				assert.EqualValues(t, 1, ran.Load())
				joined.Set()
			})
			require.EqualValues(t, applied+1, ran.Load())
		}
	})
}

func TestForkThroughOtherHandles(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		run(t, rt, func(task *sched.Task) {
			assert.Equal(t, 55, fib(task.Named("forked"), 10))
			assert.NoError(t, sched.Blocking(task.Context(), func() error {
				assert.Equal(t, 55, fib(task, 10))
				return nil
			}))
			assert.NoError(t, sched.Run(task.Context(), func(*sched.Task) error {
				assert.Equal(t, 55, fib(task, 10))
				return nil
			}))
			sched.Join(task, func(*sched.Task) { sched.Yield() }, func(*sched.Task) { assert.Equal(t, 55, fib(task, 10)) })
		})
	})
}

func TestAPanicInAHalfReachesTheCallerAfterTheOther(t *testing.T) {
	for _, failing := range []string{"first", "second"} {
		t.Run(failing, func(t *testing.T) {
			rt := open(t, 2)
			join := func(task *sched.Task, otherEnded *bool) {
				attend := meeting(2) // so the second half is stolen
				var failed atomic.Bool
				halves := []func(*sched.Task){
					func(task *sched.Task) { defer failed.Store(true); attend(); explode(task) },
					func(*sched.Task) { attend(); holdUntil(failed.Load); sched.Yield(); *otherEnded = true },
				}
				if failing == "second" {
					halves[0], halves[1] = halves[1], halves[0]
				}
				sched.Join(task, halves[0], halves[1])
			}
			run(t, rt, func(task *sched.Task) {
				otherEnded := false
				assert.PanicsWithValue(t, io.ErrUnexpectedEOF, func() { join(task, &otherEnded) })
				assert.True(t, otherEnded)
			})

			var panicked *sched.PanicError
			require.ErrorAs(t, rt.Run(context.Background(), func(task *sched.Task) error { join(task, new(bool)); return nil }), &panicked)
			require.Contains(t, strings.Split(string(panicked.Stack), "\n")[1], "sched_test.explode", "the first frame")
		})
	}
}

func TestGoexitInAHalfFailsTheRun(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		yield := func(*sched.Task) { sched.Yield() }
		for _, halves := range [][2]func(*sched.Task){{quit, nothing}, {nothing, quit}, {yield, quit}} {
			require.ErrorContains(t, rt.Run(context.Background(), func(task *sched.Task) error {
				sched.Join(task, halves[0], halves[1])
				t.Error("Join returned")
				return nil
			}), "sched_test.quit")
		}
	})
}

func TestTryJoinCancelsTheOtherHalfOnly(t *testing.T) {
	everywhere(t, func(t *testing.T, rt *sched.Runtime, _ int) {
		run(t, rt, func(task *sched.Task) {
			succeed := func(task *sched.Task) error { assert.Equal(t, 55, fib(task, 10)); return nil }
			assert.NoError(t, sched.TryJoin(task, succeed, succeed))

			fail := func(task *sched.Task) error {
				task.Apply(func(task *sched.Task) { assert.NoError(t, task.Context().Err()) })
				return errFirst
			}
			listen := func(task *sched.Task) error {
				sched.Join(task, nothing, func(task *sched.Task) {
					assert.ErrorIs(t, new(lock.Event).Wait(task.Context()), errFirst)
				})
				return errSecond
			}
			assert.Same(t, errFirst, sched.TryJoin(task, fail, listen))
			assert.Same(t, errFirst, sched.TryJoin(task, listen, fail))
			assert.NoError(t, task.Context().Err())
		})
	})
}
