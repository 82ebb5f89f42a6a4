package lock_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/lock"
)

func TestSetReleasesEveryWaiterThatStayed(t *testing.T) {
	gained := watch(t)
	var event lock.Event
	event.SetName("go")
	gaveUp := errors.New("gave up")
	impatient, cancel := context.WithCancelCause(context.Background())
	published := 0
	var leavers, stayers sync.WaitGroup
	for range 10 {
		leavers.Go(func() { assert.ErrorIs(t, event.Wait(impatient), gaveUp) })
		stayers.Go(func() {
			assert.NoError(t, event.Wait(t.Context()))
			assert.Equal(t, 1, published)
		})
	}
	awaitWaiters(t, "/waits", 20)
	cancel(gaveUp)
	leavers.Wait()
	require.False(t, event.IsSet())
	require.ErrorIs(t, event.Wait(impatient), gaveUp)

	published = 1
	event.Set()
	event.Set()
	stayers.Wait()
	require.NoError(t, event.Wait(impatient), "a set event beats a done context")
	require.EqualValues(t, 20, gained("/waits/count/waited@go"))
	require.Zero(t, gained("/locks/time/wait"), "it is no contention")
}

func TestDoneClosesWithTheEvent(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var early lock.Event
		done := early.Done()
		select {
		case <-done:
			t.Fatal("it is closed before Set")
		default:
		}
		early.Set()
		early.Set()
		<-done
		require.Equal(t, done, early.Done())

		for range 50 { // the channel is made before, beside or after Set
			var e lock.Event
			written := 0
			p.parallel(3, func(i int) {
				if i == 1 {
					written = 1
					e.Set()
				} else if done := e.Done(); p.rt == nil {
					<-done
					assert.Equal(t, 1, written)
				}
			})
			<-e.Done()
		}
	})
}
