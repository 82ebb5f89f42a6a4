package lock_test

import (
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
)

func TestReadersShareAndWritersExclude(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		const callers, rounds = 12, 400
		gained := watch(t)
		var rw lock.RWMutex
		rw.SetName("table")
		var left, right int // equal, except under a writer
		p.parallel(callers, func(i int) {
			for round := range rounds {
				if (round+i)%4 == 0 {
					if round%3 != 0 || !rw.TryLock() {
						rw.Lock()
					}
					left++
					runtime.Gosched()
					right++
					rw.Unlock()
					continue
				}
				if round%3 != 0 || !rw.TryRLock() {
					rw.RLocker().Lock()
				}
				assert.Equal(t, left, right)
				rw.RLocker().Unlock()
			}
		})
		require.Equal(t, callers*rounds/4, right)
		require.EqualValues(t, callers*rounds, gained("/locks/count/acquired@table"))
	})
}

func TestALoopUnderAReaderThenTheWriterThenTheReaders(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		const readers = 60 // enough to make the workers hold back
		var rw lock.RWMutex
		var allQueued lock.Event
		var order journal
		endLoop := p.queue("/waits", 1, func(int) {
			rw.RLock()
			defer rw.RUnlock()
			assert.NoError(t, allQueued.Wait(t.Context()))
			p.parallel(20, func(int) { order.add("loop") })
		})
		endWriter := p.queue("/locks", 1, func(int) {
			rw.Lock()
			defer rw.Unlock()
			order.add("writer")
		})
		require.False(t, rw.TryRLock(), "a waiting writer keeps out new readers")
		together := lock.NewBarrier(readers)
		endReaders := p.queue("/locks", readers, func(int) {
			rw.RLock()
			defer rw.RUnlock()
			order.add("reader")
			assert.NoError(t, together.Wait(t.Context()))
		})
		allQueued.Set()
		endLoop()
		endWriter()
		endReaders()
		require.Equal(t, []string{"loop", "writer", "reader"}, slices.Compact(order.entries))
	})
}

func TestAWriterThatGivesUpLetsReadersIn(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var rw lock.RWMutex
		rw.RLock()
		ctx, giveUp := impatient()
		endWriter := p.queue("/locks", 1, func(int) { assert.ErrorIs(t, rw.LockContext(ctx), errGaveUp) })
		endReaders := p.queue("/locks", 3, func(int) {
			assert.NoError(t, rw.RLockContext(t.Context()))
			rw.RUnlock()
		})
		giveUp()
		endWriter()
		endReaders()
		require.False(t, rw.TryLock())
		rw.RUnlock()
		require.True(t, rw.TryLock())
	})
}

func TestReadersGoBetweenTwoWriters(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var rw lock.RWMutex
		var leave lock.Event
		rw.Lock()
		ctx, giveUp := impatient()
		endLeaver := p.queue("/locks", 1, func(int) { assert.ErrorIs(t, rw.LockContext(ctx), errGaveUp) })
		endWriter := p.queue("/locks", 1, func(int) {
			rw.Lock()
			defer rw.Unlock()
			assert.True(t, leave.IsSet())
		})
		endReaders := p.queue("/locks", 3, func(int) {
			rw.RLock()
			defer rw.RUnlock()
			assert.NoError(t, leave.Wait(t.Context()))
		})
		rw.Unlock()
		awaitWaiters(t, "/waits", 3)
		testenv.Await(t, "the next writer waits for the readers", func() bool {
			got := rw.TryRLock()
			if got {
				rw.RUnlock()
			}
			return !got
		})
		giveUp()
		endLeaver()
		leave.Set()
		endReaders()
		endWriter()
	})
}

func BenchmarkReadLock(b *testing.B) {
	named := new(lock.RWMutex)
	named.SetName("readers")
	for name, side := range map[string]sync.Locker{
		"sync": new(sync.RWMutex).RLocker(), "lock": new(lock.RWMutex).RLocker(), "named": named.RLocker(),
	} {
		b.Run(name, func(b *testing.B) { contend(b, side, func() {}) })
	}
}
