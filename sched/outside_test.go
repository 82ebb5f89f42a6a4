package sched_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

var errOwn = errors.New("this Run's own")

// runBackToBack makes Runs until the runtime refuses one. Most are short enough
// for the caller to spin, and some outlast its patience.
func runBackToBack(t *testing.T, rt *sched.Runtime, r *rand.Rand, runs, tasks *atomic.Int64) {
	for {
		ran, kind := make([]bool, 1+r.IntN(4)), r.IntN(32) // no atomics: Run must order the writes
		err := rt.Run(context.Background(), func(task *sched.Task) error {
			ran[0] = true
			for i := 1; i < len(ran); i++ {
				task.Apply(func(task *sched.Task) {
					switch kind {
					case 0:
						testenv.Burn(100 * time.Microsecond)
					case 1:
						assert.NoError(t, sched.Sleep(task.Context(), 50*time.Microsecond))
					}
					ran[i] = true
				})
			}
			if kind == 2 {
				return errOwn
			}
			return nil
		})
		if errors.Is(err, sched.ErrClosed) {
			assert.NotContains(t, ran, true, "a refused Run has started")
			return
		}
		assert.NotContains(t, ran, false, "Run has returned early")
		assert.Equal(t, kind == 2, err != nil, "Run has returned %v", err)
		runs.Add(1)
		tasks.Add(int64(len(ran)))
	}
}

func TestRunsThatFollowEachOtherAllEndThoughCloseRaces(t *testing.T) {
	for _, workers := range []int{1, 2, 4} { // callers spin only while the workers leave a CPU free
		for _, callers := range []int{1, 2, 16} {
			t.Run(fmt.Sprintf("%d workers, %d callers", workers, callers), func(t *testing.T) {
				for round := range uint64(6) {
					rt := open(t, workers, sched.Bind([]sched.Binding{sched.BindScatter, sched.BindNone}[round%2]))
					var runs, tasks, refused atomic.Int64
					for caller := range uint64(callers) {
						go func() {
							defer refused.Add(1)
							runBackToBack(t, rt, rand.New(rand.NewPCG(round, caller)), &runs, &tasks)
						}()
					}
					enough := int64(testenv.Scaled(50)) * int64(round)
					testenv.Await(t, "enough Runs have ended", func() bool { return runs.Load() >= enough })
					ctx, cancel := context.WithTimeout(context.Background(), testenv.Patience)
					err := rt.CloseContext(ctx)
					cancel()
					require.NoError(t, err)
					testenv.Await(t, "all callers are refused", func() bool { return refused.Load() == int64(callers) })
					require.Equal(t, tasks.Load(), total(t, rt.Snapshot(), "count/cumulative"))
				}
			})
		}
	}
}
