package lock_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
)

func TestAWaitGroupIsUsedAgainAtOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		const helpers, rounds = 3, 100
		var wg lock.WaitGroup
		var jobs [helpers]lock.Chan[int]
		var done [helpers + 1]int
		p.parallel(helpers+1, func(i int) {
			if i < helpers {
				for round := range jobs[i].All(t.Context()) {
					done[i] = round
					wg.Done()
				}
				return
			}
			for round := range rounds {
				wg.Add(helpers)
				for h := range jobs {
					assert.NoError(t, jobs[h].Send(t.Context(), round))
				}
				wg.Go(func() { done[helpers] = round })
				wg.Wait()
				assert.Equal(t, [...]int{round, round, round, round}, done)
			}
			for h := range jobs {
				jobs[h].Close()
			}
		})
	})
}

func TestGoCountsAGoexitAsDone(t *testing.T) {
	var wg lock.WaitGroup
	wg.Go(runtime.Goexit)
	require.NoError(t, wg.WaitContext(t.Context()))
}

func TestAPanicUnderGoEndsTheProcessBeforeAnyWait(t *testing.T) {
	got := testenv.NewChild(t, func() {
		var wg lock.WaitGroup
		wg.Go(func() { panic("broken goroutine") })
		wg.Wait()
		fmt.Println("went on")
	}).Outcome(t)
	require.NotZero(t, got.Status)
	require.Contains(t, got.Stderr, "broken goroutine")
	require.NotContains(t, got.Stdout, "went on")
}

func TestALatchOpensAtZero(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var parts [10]int
		latch := lock.NewLatch(len(parts))
		end := p.queue("/waits", 20, func(int) {
			assert.NoError(t, latch.Wait(t.Context()))
			assert.NotContains(t, parts, 0)
		})
		p.parallel(len(parts)-1, func(i int) {
			parts[i+1] = 1
			latch.CountDown()
		})
		require.False(t, latch.IsOpen())
		parts[0] = 1
		latch.CountDown()
		end()
		require.True(t, latch.IsOpen())
	})
}
