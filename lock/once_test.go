package lock_test

import (
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/lock"
)

func TestARunOnceValueWithAParallelInitialiser(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		for _, panics := range []bool{false, true} {
			const callers = 50
			var allCame lock.Event
			runs := 0
			value := lock.OnceValue(func() int64 {
				runs++
				assert.NoError(t, allCame.Wait(t.Context()))
				var sum atomic.Int64
				p.parallel(100, func(i int) { sum.Add(int64(i)) })
				if panics {
					panic("no value")
				}
				return sum.Load()
			})
			end := p.queue("/waits", callers, func(int) {
				if panics {
					assert.PanicsWithValue(t, "no value", func() { value() })
				} else {
					assert.EqualValues(t, 4950, value())
				}
			})
			allCame.Set()
			end()
			require.Equal(t, 1, runs)
		}
	})
}

func TestAOnceThatPanicsHasRun(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var once lock.Once
		var allCame lock.Event
		written := 0
		endFirst := p.queue("/waits", 1, func(int) {
			assert.PanicsWithValue(t, "first", func() {
				once.Do(func() {
					assert.NoError(t, allCame.Wait(t.Context()))
					written = 1
					panic("first")
				})
			})
		})
		endOthers := p.queue("/waits", 10, func(int) {
			once.Do(func() { written = 2 })
			assert.Equal(t, 1, written)
		})
		allCame.Set()
		endFirst()
		endOthers()
	})
}

func TestOnceFuncAndOnceValues(t *testing.T) {
	runs := 0
	count := lock.OnceFunc(func() { runs++ })
	pair := lock.OnceValues(func() (int, error) { runs += 10; return runs, errGaveUp })
	for range 2 {
		count()
		n, err := pair()
		require.Equal(t, 11, n)
		require.ErrorIs(t, err, errGaveUp)
	}
	require.Equal(t, 11, runs)
	require.Zero(t, testing.AllocsPerRun(10, count))

	exit := lock.OnceFunc(runtime.Goexit)
	place{t: t}.parallel(1, func(int) { exit() })
	require.PanicsWithValue(t, "lock: a run-once function called runtime.Goexit, and so has no result", exit)
}
