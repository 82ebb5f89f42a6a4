package cluster_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
)

func TestEachActionIsOneTask(t *testing.T) {
	const times = 60
	for name, start := range map[string]func(t *sched.Task, where int){
		"Apply":            func(t *sched.Task, where int) { play.Apply(t, where, idle) },
		"repeatable Apply": func(t *sched.Task, where int) { replay.Apply(t, where, idle) },
		"Async":            func(t *sched.Task, where int) { play.Async(t, where, idle) },
		"Call": func(t *sched.Task, where int) {
			_, err := play.Call(t.Context(), where, idle)
			t.Fail(err)
		},
		"Everywhere": func(t *sched.Task, where int) {
			if where == 0 {
				_, err := play.Everywhere(t.Context(), idle)
				t.Fail(err)
			}
		},
		"Map": func(t *sched.Task, where int) {
			if where == 0 {
				_, err := cluster.Map(t.Context(), slices.Repeat([]script{idle}, 3), play)
				t.Fail(err)
			}
		},
	} {
		r := newRig(t, 3, 1)
		r.succeed(func(root *sched.Task) error {
			for i := range times {
				start(root, i%3+cluster.Anywhere)
			}
			return nil
		})
		assert.EqualValues(t, times+1, r.total("/threads/count/cumulative"), "%s, and the root", name)
		var named float64
		for _, rt := range r.runtimes {
			samples, _ := rt.Snapshot().Select("/threads{locality#*/total/total}/count/cumulative@*play") // a locality may have run none
			for _, sample := range samples {
				named += sample.Value
			}
		}
		assert.EqualValues(t, times, named, name)
	}
}

func TestACallIsCountedWhenItReturnsAndTakesOnePhase(t *testing.T) {
	r := newRig(t, 2, 1)
	r.succeed(func(root *sched.Task) (err error) {
		for i := int64(1); i <= 20 && err == nil; i++ {
			_, err = play.Call(root.Context(), 1, idle)
			there := r.runtimes[1].Snapshot()
			assert.Equal(t, i, testenv.Value(t, there, "/threads/count/cumulative"))
			assert.Equal(t, i, testenv.Value(t, there, "/threads/count/cumulative-phases"))
		}
		return err
	})
}

func TestADroppedCallIsCountedAsCancelled(t *testing.T) {
	r := newRig(t, 1, 1)
	r.succeed(func(root *sched.Task) error {
		ctx, cancel := context.WithCancel(root.Context())
		cancel()
		_, err := play.Call(ctx, 0, idle)
		assert.ErrorIs(t, err, context.Canceled)
		return nil
	})
	assert.EqualValues(t, 1, r.total("/threads/count/cumulative"))
	assert.EqualValues(t, 1, r.total("/threads/count/cancelled"))
}
