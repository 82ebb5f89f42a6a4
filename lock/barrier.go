package lock

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spindle/spindle/internal/measure/span"
)

// A Barrier holds callers until a fixed number of them have come, lets them all
// go, and is then ready for the next round. Make one with [NewBarrier], and do
// not copy it.
//
// What each party did before its Wait is visible to all of that round after
// theirs. It reports under /waits; the last to come does not wait.
type Barrier struct {
	parties int
	room    signalRoom[struct{}]
	paths   *span.Meeting // of this round, if it is being measured; the room guards it
}

// NewBarrier returns a barrier for the given number of parties. It panics if
// that is less than one.
func NewBarrier(parties int, name ...string) *Barrier {
	if parties < 1 {
		panic(fmt.Sprintf("lock: NewBarrier with %d parties; it needs at least one", parties))
	}
	return withName(&Barrier{parties: parties}, name)
}

// SetName names the barrier, by the rules of [Event.SetName].
func (b *Barrier) SetName(name string) { b.room.name.set("a barrier", name) }

// Wait returns nil once all parties of this round have come.
//
// If ctx is done first, or was already, Wait returns [context.Cause], and the caller
// does not count as having come. The barrier is not broken: the others wait on until it
// or another takes that place. To stop them all, give them one context.
func (b *Barrier) Wait(ctx context.Context) error {
	if err := checkContext(ctx, "Barrier.Wait"); err != nil {
		return err
	}
	if b.parties == 0 {
		panic("lock: Wait on a zero Barrier, which has no parties; use NewBarrier")
	}
	b.room.Lock()
	if span.Measuring() {
		b.paths = cmp.Or(b.paths, new(span.Meeting))
		b.paths.Arrive()
		defer b.paths.Leave()
	}
	if b.room.Len() < b.parties-1 {
		_, err := b.room.unlockAndWait(ctx, struct{}{})
		return err
	}
	b.paths = nil
	b.room.DismissAll()
	b.room.Unlock()
	return nil
}
