package lock

import (
	"context"
	"fmt"
)

// A Semaphore has a fixed number of permits, which callers take in any amounts.
// It has the methods of Weighted in golang.org/x/sync/semaphore. Make one with
// [NewSemaphore], and do not copy it.
//
// Waiters are served in order of arrival, so one that wants many permits keeps
// back later ones that want few. A Release happens before every later
// acquisition returns.
//
// It reports under /locks. It counts as held while any permit is out, and each
// successful call is one acquisition, whatever its weight.
type Semaphore struct {
	size    int64
	permits permits
}

// NewSemaphore returns a semaphore with size permits, all free. It panics if
// size is negative.
func NewSemaphore(size int64, name ...string) *Semaphore {
	needNotNegative(size, "NewSemaphore", "size")
	return withName(&Semaphore{size: size}, name)
}

// SetName names the semaphore, by the rules of [Mutex.SetName].
func (s *Semaphore) SetName(name string) { s.permits.stats.setName("a semaphore", name, s.newStats) }

func (s *Semaphore) newStats(name string) *permitStats {
	stats := newPermitStats(name)
	stats.semaphore = true
	stats.Row().NotePermits(s.size)
	return stats
}

// Acquire waits for n permits and takes them. If ctx is done first, or was
// already, it takes none and returns [context.Cause]. Asking for more than the size
// is an error at once.
func (s *Semaphore) Acquire(ctx context.Context, n int64) error {
	needContext(ctx, "Semaphore.Acquire")
	needNotNegative(n, "Semaphore.Acquire", "weight")
	if n > s.size {
		return fmt.Errorf("lock: Acquire of %d from semaphore%s of size %d can never succeed; ask for less, or give NewSemaphore more",
			n, s.permits.stats.quoted(), s.size)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if s.permits.try(n, s.size) {
		return nil
	}
	return s.permits.contend(ctx, s.permits.stats.orCallSite(s.newStats), n, s.size)
}

// TryAcquire takes n permits if they are free and nobody waits, and reports
// whether it did.
func (s *Semaphore) TryAcquire(n int64) bool {
	needNotNegative(n, "Semaphore.TryAcquire", "weight")
	return s.permits.try(n, s.size)
}

// Release gives back n permits, whoever took them. It panics if fewer are out.
func (s *Semaphore) Release(n int64) {
	needNotNegative(n, "Semaphore.Release", "weight")
	if held, released := s.permits.release(n, s.size, s.size); !released {
		panic(fmt.Sprintf("lock: Release of %d to semaphore%s is more than the %d held", n, s.permits.stats.quoted(), held))
	}
}
