package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

func TestActionsRunWhereTheyAreSent(t *testing.T) {
	newRig(t, 3, 2).succeed(func(root *sched.Task) error {
		ctx := root.Context()
		assert.Equal(t, 3, cluster.Size(ctx))
		places, err := sched.WhenAll(play.Async(root, 2, idle), play.Async(root, 0, idle), play.Async(root, 1, idle)).Get(ctx)
		assert.NoError(t, err)
		assert.Equal(t, []int{2, 0, 1}, places)
		places, err = play.Everywhere(ctx, idle)
		assert.Equal(t, []int{0, 1, 2}, places)
		return err
	})
}

func TestActionsWorkOutsideAJob(t *testing.T) {
	assert.Equal(t, 1, cluster.Size(t.Context()))
	for name, start := range starters {
		for _, where := range []int{0, cluster.Anywhere} {
			assert.ErrorIs(t, start(t.Context(), where, scriptOf(func(*sched.Task) error { return fs.ErrExist })), fs.ErrExist, name)
		}
		for _, where := range []int{1, -2} {
			assert.ErrorContains(t, start(t.Context(), where, idle), fmt.Sprintf("there is no locality %d in a job of 1", where), name)
		}
	}
}

func TestACallToOneselfCopiesButSendsNothing(t *testing.T) {
	r := newRig(t, 2, 1)
	r.succeed(func(root *sched.Task) error {
		arg := []byte("before")
		future := echoBytes.Async(root, 0, arg) // one worker: it cannot have started
		copy(arg, "after!")
		got, err := future.Get(root.Context())
		assert.Equal(t, "before", string(got))
		play.Apply(root, 0, idle)
		return err
	})
	assert.Zero(t, r.parcelsSent(0))
}

var errDeclared = cluster.DeclareError(errors.New("out of stock"))

func TestErrorsCrossOver(t *testing.T) {
	eachWay(t, func(ctx context.Context, way string, start func(context.Context, script) error) {
		for _, want := range []error{errDeclared, fs.ErrNotExist, context.Canceled, context.DeadlineExceeded} {
			failing := scriptOf(func(*sched.Task) error { return fmt.Errorf("item 7: %w", want) })
			err := start(ctx, scriptOf(func(t *sched.Task) error { // it comes back over two hops
				play.Apply(t, 2, failing)
				return nil
			}))
			assert.ErrorIs(t, err, want, way)
			assert.NotErrorIs(t, err, fs.ErrPermission, way)
			assert.EqualError(t, err, `action "play" on locality 2: item 7: `+want.Error(), way)
		}
	})
}

func blowUp(*sched.Task) error { panic("the fuse") }

func TestPanicsCrossOverWithTheirStacks(t *testing.T) {
	eachWay(t, func(ctx context.Context, way string, start func(context.Context, script) error) {
		err := start(ctx, scriptOf(blowUp))
		if p, ok := errors.AsType[*sched.PanicError](err); assert.True(t, ok, "%s: %v", way, err) {
			assert.Equal(t, "the fuse", p.Value, way)
			assert.Contains(t, string(p.Stack), "blowUp", way)
		}
		err = start(ctx, scriptOf(func(*sched.Task) error { runtime.Goexit(); return nil }))
		if p, ok := errors.AsType[*sched.PanicError](err); assert.True(t, ok, "%s: %v", way, err) {
			assert.Nil(t, p.Value, way)
		}
	})
}

func TestAnEarlierErrorHidesNoPanic(t *testing.T) {
	ways := map[string]func(t *sched.Task, first, second script) error{
		"Apply": func(t *sched.Task, first, second script) error {
			play.Apply(t, 0, first)
			play.Apply(t, 1, second)
			return nil
		},
		"Async": func(t *sched.Task, first, second script) error {
			play.Apply(t, 0, first)
			play.Async(t, 1, second)
			return nil
		},
		"Map": func(t *sched.Task, first, second script) error {
			_, err := cluster.Map(t.Context(), []script{first, second}, play)
			return err
		},
	}
	newRig(t, 2, 1).succeed(func(root *sched.Task) error {
		for name, way := range ways {
			var started lock.Event
			fails := scriptOf(func(t *sched.Task) error { return errors.Join(started.Wait(t.Context()), errDeclared) })
			panics := scriptOf(func(t *sched.Task) error { started.Set(); _ = untilCancelled(t); return blowUp(t) })
			err := sched.Run(root.Context(), func(t *sched.Task) error { return way(t, fails, panics) })
			assert.ErrorIs(t, err, errDeclared, name)
			assert.ErrorContains(t, err, "the fuse", name)
		}
		return nil
	})
}

func TestOnlyThePanicOfAnAsyncFailsTheJob(t *testing.T) {
	newRig(t, 2, 1).succeed(func(root *sched.Task) error {
		play.Async(root, 1, scriptOf(func(*sched.Task) error { return errDeclared }))
		return nil
	})
	errs := newRig(t, 2, 1).outcomes(func(root *sched.Task) error {
		play.Async(root, 1, scriptOf(blowUp))
		return nil
	})
	assert.ErrorContains(t, errs[0], `action "play" on locality 1: sched: task panicked: the fuse`)
	assert.EqualError(t, errs[1], `locality 0 has ended the job: action "play" on locality 1: sched: task panicked: the fuse`)
}

func TestCancellationReachesWhatAnActionHasApplied(t *testing.T) {
	eachWay(t, func(outer context.Context, way string, start func(context.Context, script) error) {
		ctx, cancel := context.WithCancelCause(outer)
		defer cancel(nil)
		seen := sched.NewPromise[error]()
		inner := scriptOf(func(t *sched.Task) error {
			cancel(errDeclared)
			seen.Fulfil(untilCancelled(t), nil)
			return nil
		})
		assert.ErrorIs(t, start(ctx, scriptOf(func(t *sched.Task) error {
			play.Apply(t, 2, inner)
			return nil
		})), errDeclared, way)
		cause, _ := seen.Future().Get(outer)
		assert.ErrorIs(t, cause, errDeclared, way)
	})
}

func TestDeadlinesCrossOver(t *testing.T) {
	eachWay(t, func(outer context.Context, way string, start func(context.Context, script) error) {
		ctx, cancel := context.WithTimeout(outer, testenv.Patience)
		defer cancel()
		want, _ := ctx.Deadline()
		assert.NoError(t, start(ctx, scriptOf(func(task *sched.Task) error {
			got, _ := task.Context().Deadline()
			assert.WithinDuration(t, want, got, testenv.Patience/2, way)
			return nil
		})), way)

		ctx, cancel = context.WithTimeout(outer, 5*time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, start(ctx, scriptOf(untilCancelled)), context.DeadlineExceeded, way)
	})
}

func TestInACancelledRunAnApplyRunsAndAnAsyncIsDropped(t *testing.T) {
	var ran atomic.Int64
	count := scriptOf(func(task *sched.Task) error {
		ran.Add(1)
		assert.Error(t, task.Context().Err())
		return nil
	})
	errs := newRig(t, 2, 1).outcomes(func(root *sched.Task) error {
		root.Fail(errDeclared)
		play.Apply(root, 1, count)
		replay.Apply(root, 1, count)
		play.Async(root, 1, count)
		return nil
	})
	assert.Equal(t, errDeclared, errs[0])
	assert.EqualValues(t, 2, ran.Load())
}

func TestAnApplyInACancelledRunSeesThatInABranchThatWasOpen(t *testing.T) {
	newRig(t, 2, 1).succeed(func(root *sched.Task) error {
		for range 20 {
			var open, checked lock.Event
			err := sched.Run(root.Context(), func(run *sched.Task) error {
				play.Apply(run, 1, scriptOf(func(*sched.Task) error { open.Set(); return checked.Wait(root.Context()) }))
				_ = open.Wait(root.Context())
				run.Fail(errDeclared)
				play.Apply(run, 1, scriptOf(func(task *sched.Task) error {
					assert.ErrorIs(t, context.Cause(task.Context()), errDeclared)
					checked.Set()
					return nil
				}))
				return nil
			})
			assert.ErrorIs(t, err, errDeclared)
		}
		return nil
	})
}

func TestTheCauseOfACancelledRunIsNotSentWithEachApply(t *testing.T) {
	const applies = 100
	r := newRig(t, 2, 1)
	r.outcomes(func(root *sched.Task) error {
		var sent lock.Event
		defer sent.Set()
		play.Apply(root, 1, scriptOf(func(*sched.Task) error { return sent.Wait(context.Background()) }))
		root.Fail(errDeclared)
		for range applies {
			play.Apply(root, 1, idle)
		}
		return nil
	})
	assert.InDelta(t, applies+2, r.parcelsSent(0), 1) // with the first apply, and the cause once or twice
}

func TestAFailureCancelsItsRunAtOnceAndNoOther(t *testing.T) {
	newRig(t, 3, 1).succeed(func(root *sched.Task) error {
		var release lock.Event
		other := play.Async(root, 1, scriptOf(func(t *sched.Task) error { return release.Wait(t.Context()) }))
		err := sched.Run(root.Context(), func(run *sched.Task) error {
			play.Apply(run, 2, scriptOf(untilCancelled))
			play.Apply(run, 1, scriptOf(func(t *sched.Task) error {
				t.Fail(errDeclared)
				return sched.Blocking(context.Background(), func() error { // it outlasts the news
					<-run.Context().Done()
					return nil
				})
			}))
			return nil
		})
		assert.ErrorIs(t, err, errDeclared)
		release.Set()
		_, err = other.Get(root.Context())
		return err
	})
}

func TestEverywhereCancelsThoseThatWaitForOneThatFailed(t *testing.T) {
	errs := newRig(t, 3, 1).outcomes(func(root *sched.Task) error {
		_, err := play.Everywhere(root.Context(), scriptOf(func(t *sched.Task) error {
			if cluster.Here(t.Context()) == 2 {
				return errDeclared
			}
			return untilCancelled(t)
		}))
		return err
	})
	for _, err := range errs {
		assert.ErrorIs(t, err, errDeclared)
	}
}

// Each call is given up while it runs, and only then makes the next.
func TestTheJobOutlastsCallsThatWereGivenUp(t *testing.T) {
	r := newRig(t, 3, 1)
	var ran atomic.Int64
	var giveUp func(t *sched.Task, left int) error
	giveUp = func(task *sched.Task, left int) error {
		ctx, cancel := context.WithCancel(context.WithoutCancel(task.Context()))
		defer cancel()
		var returned lock.Event
		defer returned.Set()
		_, err := play.Call(ctx, 1+left%2, scriptOf(func(task *sched.Task) error {
			cancel()
			_ = returned.Wait(context.Background())
			_ = sched.Sleep(context.Background(), 5*time.Millisecond) // a chance for the job to end early
			if ran.Add(1); left == 0 {
				return nil
			}
			return giveUp(task, left-1)
		}))
		assert.ErrorIs(t, err, context.Canceled)
		return nil
	}
	r.succeed(func(root *sched.Task) error { return giveUp(root, 4) })
	assert.EqualValues(t, 5, ran.Load())
}

// Each task outlives the call that has made it, and only then makes the next.
func TestTheJobOutlastsTasksOutsideAnyRun(t *testing.T) {
	r := newRig(t, 3, 1)
	var ran atomic.Int64
	var relay script
	relay = scriptOf(func(task *sched.Task) error {
		ctx := context.WithoutCancel(task.Context())
		here := cluster.Here(ctx)
		return r.runtimes[here].Apply(func(*sched.Task) {
			_ = sched.Sleep(ctx, 5*time.Millisecond) // a chance for the job to end early
			if ran.Add(1) < 7 {
				_, err := play.Call(ctx, (here+1)%3, relay)
				assert.NoError(t, err)
			}
		})
	})
	r.succeed(func(root *sched.Task) error {
		play.Apply(root, 0, relay)
		return nil
	})
	assert.EqualValues(t, 7, ran.Load())
}

func TestSpawningWithTheTaskOfARunThatHasEndedPanics(t *testing.T) {
	newRig(t, 2, 1).succeed(func(root *sched.Task) error {
		var stale *sched.Task
		err := sched.Run(root.Context(), func(t *sched.Task) error { stale = t; return nil })
		for _, where := range []int{0, 1, cluster.Anywhere} {
			assert.Panics(t, func() { play.Apply(stale, where, idle) })
			assert.Panics(t, func() { replay.Apply(stale, where, idle) })
			assert.Panics(t, func() { play.Async(stale, where, idle) })
		}
		return err
	})
}

func TestALargeValueArrivesWhole(t *testing.T) {
	arg := make([]byte, 9<<20) // over two windows
	_, _ = rand.NewChaCha8([32]byte{}).Read(arg)
	newRig(t, 2, 1).succeed(func(root *sched.Task) error {
		got, err := echoBytes.Call(root.Context(), 1, arg)
		assert.True(t, bytes.Equal(arg, got))
		return err
	})
}

func TestMalformedMessagesDoNoHarm(t *testing.T) {
	r := newRig(t, 2, 1)
	random := rand.New(rand.NewPCG(1, 2))
	r.succeed(func(root *sched.Task) error {
		for range 500 {
			message := make([]byte, random.IntN(60))
			for i := range message {
				message[i] = byte(random.Uint32())
			}
			if len(message) > 0 {
				message[0] %= 10
			}
			assert.NoError(t, r.meshes[0].Post(1, mesh.Actions, message))
		}
		_, err := play.Call(root.Context(), 1, idle)
		return err
	})
}

func TestAReplyWithoutResultOrErrorIsAnError(t *testing.T) {
	r := newRig(t, 2, 1)
	r.succeed(func(root *sched.Task) error {
		var answered lock.Event
		defer answered.Set()
		_, err := play.Call(root.Context(), 1, scriptOf(func(task *sched.Task) error {
			reply := make([]byte, 28)
			reply[0], reply[4] = 5, 1 // an error, of the first call
			return errors.Join(r.meshes[1].Post(0, mesh.Actions, reply), answered.Wait(task.Context()))
		}))
		assert.ErrorContains(t, err, "neither a result nor an error")
		return nil
	})
}

func TestBadDeclarationsAreRefused(t *testing.T) {
	type hidden struct{ n int }
	for want, declare := range map[string]func(){
		`action "play": the name is taken`: func() { cluster.NewAction("play", playScript) },
		"needs a name":                     func() { cluster.NewAction("", playScript) },
		"and a function":                   func() { cluster.NewAction[int, int]("nil", nil) },
		"field n of cluster_test.hidden is not exported": func() {
			cluster.NewAction("hidden", func(_ *sched.Task, h hidden) (int, error) { return h.n, nil })
		},
		"has the interface error": func() { cluster.NewAction("loose", func(*sched.Task, int) ([]error, error) { return nil, nil }) },
		"two declared errors":     func() { _ = cluster.DeclareError(errors.New("out of stock")) },
	} {
		func() {
			defer func() {
				err, _ := recover().(error)
				require.ErrorContains(t, err, want)
			}()
			declare()
		}()
	}
}
