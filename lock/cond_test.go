package lock_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
)

func TestTakingTurnsUnderACond(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		const callers, rounds = 10, 20
		cond, turn := lock.Cond{L: new(lock.Mutex)}, 0
		p.parallel(callers, func(i int) {
			cond.L.Lock()
			defer cond.L.Unlock()
			for range rounds {
				for turn%callers != i {
					cond.Wait()
				}
				turn++
				cond.Broadcast()
			}
		})
		require.Equal(t, callers*rounds, turn)
	})
}

func TestSignalWakesTheOldestWaiterThatStayed(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		cond := lock.NewCond(new(lock.Mutex))
		cond.Signal() // is not kept for a later waiter
		waitFor := func(ctx context.Context, want error) (end func()) {
			return p.queue("/waits", 1, func(int) {
				cond.L.Lock()
				defer cond.L.Unlock() // panics unless the wait has locked L again
				assert.ErrorIs(t, cond.WaitContext(ctx), want)
			})
		}
		ctx, giveUp := impatient()
		endLeaver, endFirst, endSecond := waitFor(ctx, errGaveUp), waitFor(t.Context(), nil), waitFor(t.Context(), nil)
		giveUp()
		endLeaver()
		cond.Signal()
		endFirst()
		require.EqualValues(t, 1, testenv.Value(t, counters.Read(), "/waits/count/waiters"))
		cond.Signal()
		endSecond()
	})
}

// A slowLocker waits inside Unlock.
type slowLocker struct {
	lock.Mutex
	beforeUnlock func()
}

func (l *slowLocker) Unlock() {
	l.beforeUnlock()
	l.Mutex.Unlock()
}

func TestASignalDoesNotEndAnotherWaitOfTheSameTask(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var gate lock.Event
		locker := &slowLocker{}
		cond := lock.NewCond(locker)
		locker.beforeUnlock = func() {
			cond.Signal()
			assert.NoError(t, gate.Wait(t.Context()))
			assert.True(t, gate.IsSet())
		}
		end := p.queue("/waits", 1, func(int) {
			locker.Lock()
			cond.Wait()
		})
		gate.Set()
		end()
	})
}

func TestAWaitWithoutTheLockSwallowsNoSignal(t *testing.T) {
	cond := lock.NewCond(new(lock.Mutex))
	require.PanicsWithValue(t, "lock: unlock of unlocked mutex", cond.Wait)
	end := place{t: t}.queue("/waits", 1, func(int) {
		cond.L.Lock()
		cond.Wait()
	})
	cond.Signal()
	end()
}
