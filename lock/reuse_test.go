package lock_test

import (
	"sync"
	"testing"

	"github.com/spindle/spindle/lock"
)

// The last user of a counted object may clear it, lock and all, while the Unlock
// that let it in is still returning. The race detector sees any late look at the lock.
func TestALockMayBeClearedByItsLastHolder(t *testing.T) {
	t.Run("Mutex", clearAfterUse[lock.Mutex])
	t.Run("RWMutex", clearAfterUse[lock.RWMutex])
}

func clearAfterUse[T any, L interface {
	*T
	sync.Locker
	SetName(string)
}](t *testing.T) {
	for range 50 {
		l := L(new(T))
		l.SetName("cleared")
		l.Lock()
		var last sync.WaitGroup
		last.Go(func() {
			l.Lock()
			defer func() { *l = *new(T) }()
			defer l.Unlock()
		})
		awaitWaiters(t, "/locks", 1)
		l.Unlock()
		last.Wait()
	}
}
