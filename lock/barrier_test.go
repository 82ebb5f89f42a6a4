package lock_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/lock"
)

func TestEightMeetAtABarrierRoundAfterRound(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		const parties = 8
		barrier := lock.NewBarrier(parties)
		var reached [parties]int
		p.parallel(parties, func(i int) {
			for round := range 50 {
				reached[i] = round
				assert.NoError(t, barrier.Wait(t.Context()))
				assert.Equal(t, slices.Repeat([]int{round}, parties), reached[:])
				assert.NoError(t, barrier.Wait(t.Context()))
			}
		})
	})
}

func TestAPartyThatGivesUpMustBeReplaced(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		barrier := lock.NewBarrier(3)
		stay := func(int) { assert.NoError(t, barrier.Wait(t.Context())) }
		ctx, giveUp := impatient()
		endFirst := p.queue("/waits", 1, stay)
		endLeaver := p.queue("/waits", 1, func(int) { assert.ErrorIs(t, barrier.Wait(ctx), errGaveUp) })
		giveUp()
		endLeaver()
		endSecond := p.queue("/waits", 1, stay)
		require.ErrorIs(t, barrier.Wait(ctx), errGaveUp, "it would have been the last")
		require.NoError(t, barrier.Wait(t.Context()))
		endFirst()
		endSecond()
	})
}
