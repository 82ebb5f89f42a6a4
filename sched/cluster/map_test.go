package cluster_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
)

var squareOf = cluster.NewAction("square of", func(_ *sched.Task, i int) (int, error) { return i * i, nil })

func TestMapReturnsEveryResultInOrder(t *testing.T) {
	for _, localities := range []int{1, 3} {
		newRig(t, localities, 2).succeed(func(root *sched.Task) error {
			for _, n := range []int{0, 1, 5, 13, 20_000} {
				want := make([]int, n)
				for i := range want {
					want[i] = i * i
				}
				got, err := cluster.MapRange(root.Context(), n, squareOf)
				assert.NoError(t, err)
				assert.Equal(t, want, got)
			}
			_, err := cluster.MapRange(root.Context(), -1, squareOf)
			assert.ErrorContains(t, err, "-1 items")
			return nil
		})
	}
}

func TestMapGivesEveryWorkerAnItemBeforeAnyGetsTwo(t *testing.T) {
	newRig(t, 3, 2).succeed(func(root *sched.Task) error {
		places, err := cluster.Map(root.Context(), slices.Repeat([]script{idle}, 6), play)
		assert.ElementsMatch(t, []int{0, 0, 1, 1, 2, 2}, places)
		return err
	})
}

func TestMapGivesTheWorkOfASlowLocalityToTheOthers(t *testing.T) {
	const items = 300
	var others atomic.Int64
	var restDone lock.Event
	item := scriptOf(func(t *sched.Task) error {
		if cluster.Here(t.Context()) == 1 {
			return restDone.Wait(t.Context())
		}
		if others.Add(1) == items-2 { // it has one item, and one in reserve
			restDone.Set()
		}
		return nil
	})
	newRig(t, 3, 1).succeed(func(root *sched.Task) error {
		_, err := cluster.Map(root.Context(), slices.Repeat([]script{item}, items), play)
		return err
	})
	assert.EqualValues(t, items-2, others.Load())
}

func TestTheFirstFailureCancelsAMap(t *testing.T) {
	items := slices.Repeat([]script{scriptOf(untilCancelled)}, 100)
	items[1] = scriptOf(func(*sched.Task) error { return errDeclared })
	errs := newRig(t, 2, 1).outcomes(func(root *sched.Task) error {
		_, err := cluster.Map(root.Context(), items, replay)
		return err
	})
	assert.EqualError(t, errs[0], `action "replay" on locality 1: out of stock`)
}

func TestOnlyARepeatableMapSurvivesALoss(t *testing.T) {
	for _, action := range []*cluster.Action[script, int]{play, replay} {
		r := newRig(t, 3, 1)
		ran, items := make([]atomic.Int32, 200), make([]script, 200)
		for i := range items {
			items[i] = scriptOf(func(t *sched.Task) error { ran[i].Add(1); return r.dieOn(t, 2) })
		}
		var places []int
		errs := r.outcomes(func(root *sched.Task) (err error) {
			places, err = cluster.Map(root.Context(), items, action)
			return err
		})
		if action == replay {
			assert.NoError(t, errors.Join(errs[:2]...))
			assert.Len(t, places, len(items))
			assert.NotContains(t, places, 2)
			assert.Contains(t, []int32{ran[2].Load(), ran[5].Load()}, int32(2), "one of its first two items killed it")
			continue
		}
		assertLost(t, 2, errs[0])
		assertLost(t, 2, errs[1])
		for i := range ran {
			assert.LessOrEqual(t, ran[i].Load(), int32(1))
		}
	}
}
