package lock

import (
	"context"
	"sync"

	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

// A reader takes one permit, and a writer takes all.
const (
	readerWeight = 1
	writerWeight = heldMask // more than there can be readers
)

// An RWMutex is a lock for many readers or one writer, which can stand in for a
// [sync.RWMutex]. The zero value is unlocked, and an RWMutex must not be copied
// after first use.
//
// A writer that waits for readers keeps out new ones, so a reader must not lock
// it again. When that writer unlocks, the readers that it kept out go before the
// next writer. Among themselves, writers take turns as at a [Mutex].
//
// Each Unlock happens before any later lock returns, and each RUnlock before the
// next writer's does.
//
// It reports under /locks, readers and writers in one row. It counts as held
// while anybody holds it, so readers that overlap do not add up.
type RWMutex struct {
	// Only the writer that holds this asks for the permits. In their strict line,
	// writers would make a convoy, with a suspension for every brief hold.
	writers Mutex
	permits permits
}

// NewRWMutex returns an unlocked lock that reports under /locks/...@name.
func NewRWMutex(name string) *RWMutex {
	rw := new(RWMutex)
	rw.SetName(name)
	return rw
}

// SetName names the lock, by the rules of [Mutex.SetName].
func (rw *RWMutex) SetName(name string) { rw.permits.gauge.setName("an RWMutex", name, newGauge) }

// Lock waits until nobody holds the lock, and takes it for writing.
func (rw *RWMutex) Lock() { _ = rw.LockContext(context.Background()) } // that context is never done

// RLock waits until no writer holds the lock or waits for its readers, and takes
// it for reading.
func (rw *RWMutex) RLock() {
	if !rw.permits.takeThawed(readerWeight, writerWeight) {
		_ = rw.RLockContext(context.Background())
	}
}

// LockContext is Lock with the way out of [Mutex.LockContext]. A writer that
// gives up lets in the readers that it kept out.
func (rw *RWMutex) LockContext(ctx context.Context) error {
	needContext(ctx, "RWMutex.LockContext")
	if !rw.writers.TryLock() {
		return rw.lockAfterWriters(ctx)
	}
	err := rw.permits.acquire(ctx, writerWeight, writerWeight)
	if err != nil {
		rw.writers.Unlock()
	}
	return err
}

// lockAfterWriters waits for the other writers and then for the readers, which
// counts as one wait.
func (rw *RWMutex) lockAfterWriters(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	began := clock.Now()
	g, caller := rw.permits.gauge.orCallSite(newGauge), wait.Current()
	waiting := g.meter.BeginWait(wait.WorkerOf(caller), began)
	acquired := rw.awaitWriters(ctx, g, caller, began) && rw.awaitReaders(ctx, g, caller)
	return conclude(ctx, waiting, acquired)
}

func (rw *RWMutex) awaitWriters(ctx context.Context, g *gauge, caller wait.Task, began int64) bool {
	m := &rw.writers
	if m.contention.Load() == nil {
		m.contention.CompareAndSwap(nil, &contention{meter: g.Row().Unlisted(), leadsTo: g})
	}
	c := m.contention.Load()
	if !m.spin(c, caller, began) {
		rw.permits.notice()
		if !m.queue(ctx, c, caller, began) {
			return false
		}
	}
	m.beginContendedHold(c)
	return true
}

// awaitReaders unlocks the writers' mutex if it fails.
func (rw *RWMutex) awaitReaders(ctx context.Context, g *gauge, caller wait.Task) bool {
	p := &rw.permits
	if !p.takeThawed(writerWeight, writerWeight) {
		if w := p.takeOrEnter(g, caller, writerWeight, writerWeight); w != nil && !p.park(ctx, w, writerWeight) {
			rw.writers.Unlock()
			return false
		}
	}
	if rw.writers.hasQueue() {
		p.notice()
	}
	return true
}

// RLockContext is RLock with the way out of [Mutex.LockContext].
func (rw *RWMutex) RLockContext(ctx context.Context) error {
	needContext(ctx, "RWMutex.RLockContext")
	return rw.permits.acquire(ctx, readerWeight, writerWeight)
}

// TryLock takes the lock for writing if that needs no wait, and reports whether
// it did.
func (rw *RWMutex) TryLock() bool {
	if !rw.writers.TryLock() {
		return false
	}
	if !rw.permits.try(writerWeight, writerWeight) {
		rw.writers.Unlock()
		return false
	}
	return true
}

// TryRLock takes the lock for reading if that needs no wait, and reports whether
// it did.
func (rw *RWMutex) TryRLock() bool { return rw.permits.try(readerWeight, writerWeight) }

// Unlock ends a writer's hold. It panics if there is no writer.
func (rw *RWMutex) Unlock() {
	if held, released := rw.permits.release(writerWeight, writerWeight, writerWeight); !released {
		rw.panicNotHeld("Unlock", held, "reading; use RUnlock")
	}
	rw.writers.Unlock()
}

// RUnlock ends one reader's hold. It panics if there is no reader.
func (rw *RWMutex) RUnlock() {
	if held, released := rw.permits.release(readerWeight, writerWeight-1, writerWeight); !released {
		rw.panicNotHeld("RUnlock", held, "writing; use Unlock")
	}
}

func (rw *RWMutex) panicNotHeld(call string, held int64, otherUse string) {
	name := rw.permits.gauge.quoted()
	if held == 0 {
		panic("lock: " + call + " of unlocked RWMutex" + name)
	}
	panic("lock: " + call + " of RWMutex" + name + " that is locked for " + otherUse)
}

// RLocker returns the readers' side of the lock as a [sync.Locker].
func (rw *RWMutex) RLocker() sync.Locker { return readSide{rw} }

type readSide struct{ rw *RWMutex }

func (r readSide) Lock()   { r.rw.RLock() }
func (r readSide) Unlock() { r.rw.RUnlock() }
