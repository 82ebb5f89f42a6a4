package cluster_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
)

// dieOn kills the caller's locality if it is the given one.
func (r *rig) dieOn(t *sched.Task, rank int) error {
	if cluster.Here(t.Context()) != rank {
		return nil
	}
	jobtest.Kill(r.meshes[rank])
	return untilCancelled(t)
}

func assertLost(t *testing.T, rank int, err error) {
	t.Helper()
	if lost, ok := errors.AsType[*cluster.LostError](err); assert.True(t, ok, "%v", err) {
		assert.Equal(t, rank, lost.Rank)
	}
}

func TestALossFailsWhatDependsOnItAndNothingElse(t *testing.T) {
	for _, name := range []string{"Apply", "Async", "Call"} {
		t.Run(name, func(t *testing.T) {
			r, start := newRig(t, 3, 1), starters[name]
			var ran atomic.Int64
			fatal := scriptOf(func(t *sched.Task) error { ran.Add(1); return r.dieOn(t, 2) })
			errs := r.outcomes(func(root *sched.Task) error {
				ctx := root.Context()
				assertLost(t, 2, start(ctx, 1, scriptOf(func(t *sched.Task) error { return start(t.Context(), 2, fatal) })))
				assertLost(t, 2, start(ctx, 2, fatal))
				_, err := replay.Everywhere(ctx, idle)
				assertLost(t, 2, err)
				for range 5 {
					assert.NoError(t, start(ctx, cluster.Anywhere, idle))
				}
				return start(ctx, 1, idle)
			})
			assert.EqualValues(t, 1, ran.Load())
			assert.NoError(t, errs[0])
			assert.NoError(t, errs[1])
			assert.Error(t, errs[2])
		})
	}
}

func TestALostErrorThatTheProgramPassesOnStillCrosses(t *testing.T) {
	newRig(t, 2, 1).succeed(func(root *sched.Task) error {
		_, err := play.Call(root.Context(), 1, scriptOf(func(*sched.Task) error { return &cluster.LostError{Rank: 7} }))
		assertLost(t, 7, err)
		return nil
	})
}

func TestARepeatableActionIsRunAgainElsewhere(t *testing.T) {
	r := newRig(t, 3, 1)
	var applied atomic.Int64
	errs := r.outcomes(func(root *sched.Task) error {
		replay.Apply(root, 2, scriptOf(func(t *sched.Task) error {
			if cluster.Here(t.Context()) == 2 {
				return untilCancelled(t)
			}
			applied.Add(1)
			return nil
		}))
		for range 2 { // it is lost during the first, and before the second
			place, err := replay.Call(root.Context(), 2, scriptOf(func(t *sched.Task) error { return r.dieOn(t, 2) }))
			assert.NoError(t, err)
			assert.NotEqual(t, 2, place)
		}
		return nil
	})
	assert.NoError(t, errors.Join(errs[:2]...))
	assert.EqualValues(t, 1, applied.Load())
}

func TestWhatALostLocalityAskedForIsCancelled(t *testing.T) {
	for name, start := range starters {
		r := newRig(t, 3, 1)
		seen := sched.NewPromise[error]()
		orphan := scriptOf(func(t *sched.Task) error {
			jobtest.Kill(r.meshes[1])
			seen.Fulfil(untilCancelled(t), nil)
			return nil
		})
		errs := r.outcomes(func(root *sched.Task) error {
			_, err := play.Call(root.Context(), 1, scriptOf(func(t *sched.Task) error {
				return start(t.Context(), 2, orphan)
			}))
			assertLost(t, 1, err)
			cause, err := seen.Future().Get(root.Context())
			assertLost(t, 1, cause)
			return err
		})
		assert.NoError(t, errs[0], name)
	}
}

func TestTheLossOfLocality0EndsEveryOther(t *testing.T) {
	r := newRig(t, 3, 1)
	errs := r.outcomes(func(root *sched.Task) error {
		var started lock.Event
		play.Apply(root, 1, scriptOf(func(t *sched.Task) error { started.Set(); return untilCancelled(t) }))
		_ = started.Wait(root.Context())
		return r.dieOn(root, 0)
	})
	for _, err := range errs {
		assertLost(t, 0, err)
	}
}
