package lock

import (
	"context"
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/relaxed"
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
// next writer. A writer that finds the lock free may overtake one that is waking.
//
// Each Unlock happens before any later lock returns, and each RUnlock before the
// next writer's does.
//
// It reports under /locks, readers and writers in one row. It counts as held
// while anybody holds it, so readers that overlap do not add up.
type RWMutex struct {
	permits permits

	// Only the writer that holds this waits for the permits. In their strict line,
	// writers would make a convoy, with a suspension for every brief hold.
	writers    Mutex
	hasWriters bool // the writer that has the lock also has that mutex; the lock guards this

	// firstReader is the goruntime.ID of the reader that found the lock free, until any
	// reader leaves. So even a lock without a name can tell a report that
	// a reader waits for itself.
	firstReader relaxed.Int64
}

// NewRWMutex returns an unlocked lock.
func NewRWMutex(name ...string) *RWMutex { return withName(new(RWMutex), name) }

// SetName names the lock, by the rules of [Mutex.SetName].
func (rw *RWMutex) SetName(name string) { rw.permits.stats.setName("an RWMutex", name, newPermitStats) }

// Lock waits until nobody holds the lock, and takes it for writing.
func (rw *RWMutex) Lock() {
	if !rw.permits.takeFree(writerWeight) {
		_ = rw.contendToWrite(context.Background()) // that context is never done
	}
}

// LockContext is Lock with the way out of [Mutex.LockContext]. A writer that
// gives up lets in the readers that it kept out.
func (rw *RWMutex) LockContext(ctx context.Context) error {
	if err := checkContext(ctx, "RWMutex.LockContext"); err != nil || rw.permits.takeFree(writerWeight) {
		return err
	}
	return rw.contendToWrite(ctx)
}

// contendToWrite waits for the other waiting writers and then for the holders, which
// counts as one wait.
func (rw *RWMutex) contendToWrite(ctx context.Context) error {
	p, s := &rw.permits, rw.statsForWait()
	if !p.heldByWriter() && rw.writers.take() {
		return rw.keepWriters(p.contend(ctx, s, writerWeight, writerWeight))
	}
	began, caller := clock.Now(), wait.Current()
	waiting := s.meter.BeginWait(wait.WorkerOf(caller), began)
	if !rw.writers.take() && !rw.awaitWriters(ctx, s, caller, began) {
		return conclude(ctx, waiting, false)
	}
	var w *wait.Waiter[request]
	if !p.takeThawed(writerWeight, writerWeight) {
		w = p.takeOrEnter(s, caller, ctx.Done(), writerWeight, writerWeight)
	}
	return rw.keepWriters(conclude(ctx, waiting, w == nil || p.park(ctx, s, w, writerWeight)))
}

// keepWriters ends the wait of the writer that has the writers' mutex, which it keeps
// until Unlock unless the wait has failed.
func (rw *RWMutex) keepWriters(failure error) error {
	if failure != nil {
		rw.writers.Unlock()
	} else if rw.hasWriters = true; rw.writers.hasSleepers() {
		rw.permits.notice()
	}
	return failure
}

// statsForWait is called by each waiter, which may be a reader already.
func (rw *RWMutex) statsForWait() *permitStats {
	s := rw.permits.stats.orCallSite(newPermitStats)
	if first := rw.firstReader.Load(); first != 0 && first == int64(goruntime.CurrentIfCheap()) && s.holders.callersSlot() == nil {
		s.holders.addCaller()
	}
	return s
}

func (rw *RWMutex) awaitWriters(ctx context.Context, s *permitStats, caller wait.Task, began int64) bool {
	m := &rw.writers
	if m.contention.Load() == nil {
		m.contention.CompareAndSwap(nil, &contention{meter: s.meter, outer: writersView{s, &rw.permits}})
	}
	return m.await(ctx, m.contention.Load(), caller, began)
}

// A writersView is an RWMutex as those who wait for its writers' mutex see it.
type writersView struct {
	*permitStats
	permits *permits
}

func (v writersView) notice() { v.permits.notice() }

// RLock waits until no writer holds the lock or waits for its readers, and takes
// it for reading.
func (rw *RWMutex) RLock() {
	if rw.permits.takeFree(readerWeight) {
		rw.firstReader.Store(int64(goruntime.CurrentIfCheap()))
	} else {
		_ = rw.joinOrContend(context.Background()) // that context is never done
	}
}

// RLockContext is RLock with the way out of [Mutex.LockContext].
func (rw *RWMutex) RLockContext(ctx context.Context) error {
	if err := checkContext(ctx, "RWMutex.RLockContext"); err != nil {
		return err
	}
	return rw.joinOrContend(ctx)
}

func (rw *RWMutex) joinOrContend(ctx context.Context) error {
	if rw.permits.try(readerWeight, writerWeight) {
		return nil
	}
	return rw.permits.contend(ctx, rw.statsForWait(), readerWeight, writerWeight)
}

// TryLock takes the lock for writing if that needs no wait, and reports whether
// it did.
func (rw *RWMutex) TryLock() bool { return rw.permits.try(writerWeight, writerWeight) }

// TryRLock takes the lock for reading if that needs no wait, and reports whether
// it did.
func (rw *RWMutex) TryRLock() bool { return rw.permits.try(readerWeight, writerWeight) }

// Unlock ends a writer's hold. It panics if there is no writer.
func (rw *RWMutex) Unlock() {
	if !rw.hasWriters && rw.permits.releaseAll(writerWeight) {
		return
	}
	if rw.hasWriters { // first, for the next holder may clear the lock
		rw.hasWriters = false
		rw.writers.Unlock()
	}
	if held, released := rw.permits.release(writerWeight, writerWeight, writerWeight); !released {
		rw.panicNotHeld("Unlock", held, "reading; use RUnlock")
	}
}

// RUnlock ends one reader's hold. It panics if there is no reader.
func (rw *RWMutex) RUnlock() {
	if rw.firstReader.Store(0); rw.permits.releaseAll(readerWeight) {
		return
	}
	if held, released := rw.permits.release(readerWeight, writerWeight-1, writerWeight); !released {
		rw.panicNotHeld("RUnlock", held, "writing; use Unlock")
	}
}

func (rw *RWMutex) panicNotHeld(call string, held int64, otherUse string) {
	name := rw.permits.stats.quoted()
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
