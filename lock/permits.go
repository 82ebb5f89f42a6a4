package lock

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/wait"
)

// The parts of permits.state. The bits below heldTimed count the permits held.
const (
	frozen    = 1 << 63 // the state is in the fields that the room guards
	heldTimed = 1 << 62 // this hold is being timed, so its last release must freeze
	heldMask  = heldTimed - 1
)

// knownJoins is how many of the first callers that join a hold are known as holders.
const knownJoins = 1024

// permits is a weighted first-come, first-served lock: the mechanism of both
// Semaphore and RWMutex. Callers pass its size, so that the zero value works.
//
// While nobody waits, taking and releasing are one CAS on state. Anything else
// happens between freeze and thaw, where those CASes fail and the code is
// sequential. The state stays frozen while there are waiters, so no release can
// miss one, and a waiter has been given its permits by the time it wakes.
//
// A hold lasts for as long as any permit is out.
type permits struct {
	state atomic.Uint64
	stats named[permitStats, *permitStats]

	room  wait.Room[request]
	held  int64 // valid while frozen
	timed bool  // likewise
}

// A request is what a waiter asks for.
type request struct {
	weight  int64
	done    <-chan struct{} // of its context
	granted atomic.Bool     // a waiter can also be dismissed because its context is done
}

// permitStats is the part of permits that only a named or contended one has.
type permitStats struct {
	meter     *measure.Meter
	semaphore bool
	joins     relaxed.Int64 // up to knownJoins; a lost count does no harm
	holders   holderSlots

	backoff
	movedAt atomic.Int64 // when the queue formed, or last saw a release; written while frozen

	writer *wait.Waiter[request] // the latest to join the queue; written while frozen

	// For reports of who waits for what.
	writers   atomic.Int32 // in the queue
	impatient atomic.Int32 // those of them that have a deadline
}

func newPermitStats(name string) *permitStats {
	s := new(permitStats)
	s.meter = measure.Attach(measure.Locks.Row(name), s)
	return s
}

// Row is part of [wait.Lock].
func (s *permitStats) Row() *measure.Row { return s.meter.Row() }

// Progressing is part of [wait.Lock].
func (s *permitStats) Progressing(now int64) bool {
	return progressing(s.holders.slots[0].goroutine(), now-max(s.movedAt.Load(), s.meter.HoldBegan()))
}

// Hold is part of [wait.Held].
func (s *permitStats) Hold() wait.Hold {
	if s.semaphore {
		return wait.Hold{Kind: "semaphore", Holders: s.holders.list()}
	}
	// A writer that gives up lets in the readers behind it.
	return wait.Hold{Kind: "RWMutex", Holders: s.holders.list(), Firm: s.impatient.Load() == 0, WriterWaits: s.writers.Load() > 0}
}

// forget is called before a release, which may be the last of its hold.
func (s *permitStats) forget(last bool) {
	if last {
		s.holders.clear()
	} else if slot := s.holders.callersSlot(); slot != nil {
		slot.clear()
	} else if s.semaphore { // its permits are often released by another than took them
		s.holders.clear()
	}
}

func (p *permits) isFrozen() bool { return p.state.Load()&frozen != 0 }

func (p *permits) freeze() {
	p.room.Lock()
	if state := p.state.Or(frozen); state&frozen == 0 {
		p.held, p.timed = int64(state&heldMask), state&heldTimed != 0
	}
}

func (p *permits) thaw() {
	if p.room.Len() > 0 {
		p.noticeHold()
	} else if p.held <= heldMask {
		state := uint64(p.held)
		if p.timed {
			state |= heldTimed
		}
		p.state.Store(state)
	}
	p.room.Unlock()
}

// notice is noticeHold for a caller that is not frozen.
func (p *permits) notice() {
	if p.state.Load()&heldTimed == 0 {
		p.freeze()
		p.noticeHold()
		p.thaw()
	}
}

// noticeHold has the rest of the hold timed, if it is not.
func (p *permits) noticeHold() {
	if !p.timed && p.held > 0 {
		p.timed = true
		p.stats.Load().meter.NoticeHold(func() bool { return true })
	}
}

// takeFree is the fast path, for when no permit is out. Even where it fails it pays:
// a CAS fetches the cache line once, where a load and then a CAS fetch it twice.
func (p *permits) takeFree(weight uint64) bool {
	if !p.state.CompareAndSwap(0, weight) {
		return false
	}
	if s := p.stats.Load(); s != nil && s.meter.Acquire() {
		p.sample(s)
	}
	return true
}

// releaseAll is the fast path, for the last permits of a hold that is not timed.
func (p *permits) releaseAll(weight uint64) bool {
	s := p.stats.Load()
	return (s == nil || !s.holders.used.Load() && !s.meter.Probed()) && p.state.CompareAndSwap(weight, 0)
}

// takeThawed takes permits if that needs no freeze. It may fail though they are free.
func (p *permits) takeThawed(weight, size int64) bool {
	for {
		state := p.state.Load()
		others := int64(state & heldMask)
		if state&frozen != 0 || weight > min(size, heldMask)-others {
			return false
		}
		if p.state.CompareAndSwap(state, state+uint64(weight)) {
			if s := p.stats.Load(); s != nil {
				p.count(s, others == 0 && weight > 0)
			}
			return true
		}
	}
}

// count counts the caller's acquisition. Only one caller at a time can have found no
// permits out, which makes it the meter's holder.
func (p *permits) count(s *permitStats, first bool) {
	if !first {
		s.meter.Join()
		if s.joins.Load() < knownJoins {
			s.joins.Add(1)
			s.holders.addCaller()
		}
		if s.meter.Probed() { // the hold may never end
			p.notice()
		}
	} else if s.meter.Acquire() {
		p.sample(s)
	}
}

func (p *permits) sample(s *permitStats) {
	if s.meter.Sample(false) {
		s.holders.addCaller()
		p.markTimed()
		s.meter.BeginHold()
	}
}

func (p *permits) markTimed() {
	if state := p.state.Load(); state&frozen != 0 || !p.state.CompareAndSwap(state, state|heldTimed) {
		p.freeze()
		p.timed = true
		p.thaw()
	}
}

// takeFrozen takes permits if they are free and nobody is ahead.
func (p *permits) takeFrozen(weight, size int64) bool {
	if p.room.Len() > 0 || weight > size-p.held {
		return false
	}
	p.give(weight)
	return true
}

func (p *permits) give(weight int64) {
	if s := p.stats.Load(); s != nil {
		if p.held > 0 || weight == 0 {
			s.meter.Join()
		} else if s.meter.Acquire() {
			p.timed = s.meter.Sample(false)
		}
	}
	p.held += weight
}

// serve gives permits to the waiters at the front, for as long as they fit.
func (p *permits) serve(size int64) {
	for w := p.room.First(); w != nil; w = p.room.First() {
		if r := &w.Value; !isDone(r.done) {
			if r.weight > size-p.held {
				return
			}
			p.give(r.weight)
			r.granted.Store(true)
		}
		p.room.Dismiss()
	}
}

// try takes permits if they are free and nobody waits.
func (p *permits) try(weight, size int64) bool {
	if p.takeThawed(weight, size) {
		return true
	}
	if state := p.state.Load(); state&frozen == 0 && weight > size-int64(state&heldMask) {
		return false
	}
	p.freeze()
	defer p.thaw()
	return p.takeFrozen(weight, size)
}

// contend waits for permits, of which there must be enough in all.
func (p *permits) contend(ctx context.Context, s *permitStats, weight, size int64) error {
	began, caller := clock.Now(), wait.Current()
	w := p.takeOrEnter(s, caller, ctx.Done(), weight, size)
	// Only now, so that a waiter whom the counters show has its place in line.
	waiting := s.meter.BeginWait(wait.WorkerOf(caller), began)
	return conclude(ctx, waiting, w == nil || p.park(ctx, s, w, size))
}

// takeOrEnter queues the caller, or returns nil if it could take the permits.
func (p *permits) takeOrEnter(s *permitStats, caller wait.Task, done <-chan struct{}, weight, size int64) *wait.Waiter[request] {
	// It spins briefly, for a spinner has no place in line; but writers keep none among
	// themselves. Behind a queue it would only keep the CPU from those being woken.
	limit, writer := briefSpinLimit, weight == writerWeight && !s.semaphore
	if writer && p.heldByWriter() {
		limit = spinLimit
	}
	if !p.isFrozen() && s.spin(s.meter, caller, clock.Now(), limit, func() attempt {
		switch {
		case p.isFrozen() || isDone(done):
			return hopeless
		case p.takeThawed(weight, size):
			return taken
		}
		return busy
	}) {
		s.latestWin.Store(clock.Now())
		return nil
	}
	w := wait.NewWaiter[request](caller)
	w.Value.weight, w.Value.done = weight, done
	p.freeze()
	defer p.thaw()
	if p.room.Len() == 0 {
		s.movedAt.Store(clock.Now())
	}
	if p.room.Add(w); writer {
		s.writer = w
	}
	p.serve(size)
	return w
}

func (p *permits) heldByWriter() bool { return p.state.Load()&heldMask == writerWeight }

// park waits until w has its permits, or withdraws it once ctx is done.
func (p *permits) park(ctx context.Context, s *permitStats, w *wait.Waiter[request], size int64) (acquired bool) {
	r := &w.Value
	if !r.granted.Load() && r.weight == writerWeight {
		s.writers.Add(1)
		defer s.writers.Add(-1)
		if _, limited := ctx.Deadline(); limited {
			s.impatient.Add(1)
			defer s.impatient.Add(-1)
		}
	}
	if !r.granted.Load() {
		s.spin(s.meter, w.Task(), clock.Now(), spinLimit, func() attempt {
			if r.granted.Load() {
				return taken
			}
			return busy
		})
	}
	w.ParkContext(ctx, s, func() bool { return p.withdraw(w, size) })
	if acquired = r.granted.Load(); acquired {
		s.holders.addCaller()
	}
	return acquired
}

// withdraw takes a waiter out, unless it has been dismissed. That may let in those
// behind it.
func (p *permits) withdraw(w *wait.Waiter[request], size int64) bool {
	p.freeze()
	defer p.thaw()
	if !p.room.Withdraw(w) {
		return false
	}
	p.serve(size)
	return true
}

// release gives back permits, if at least those and at most limit are out. It
// returns how many were.
func (p *permits) release(weight, limit, size int64) (held int64, released bool) {
	s := p.stats.Load()
	for state := p.state.Load(); state&frozen == 0; state = p.state.Load() {
		if held = int64(state & heldMask); held < weight || held > limit {
			return held, false
		}
		if held == weight && (state&heldTimed != 0 || s != nil && s.meter.Probed()) {
			break
		}
		if s != nil && s.holders.used.Load() {
			s.forget(held == weight)
		}
		if p.state.CompareAndSwap(state, state-uint64(weight)) {
			return held, true
		}
	}
	return p.releaseFrozen(weight, limit, size)
}

func (p *permits) releaseFrozen(weight, limit, size int64) (held int64, released bool) {
	now := clock.Now()
	p.freeze()
	if held = p.held; held < weight || held > limit {
		p.thaw()
		return held, false
	}
	p.held -= weight
	var cost blame
	if s := p.stats.Load(); s != nil && weight > 0 {
		cost = blameFor(s.meter, p.measureRelease(s, now), now)
		if weight == writerWeight && s.writer != nil && p.room.Withdraw(s.writer) {
			p.room.Add(s.writer) // the readers that a writer has kept out go before the next
		}
	}
	p.serve(size)
	p.thaw()
	cost.charge(now)
	return held, true
}

// measureRelease returns how long a release has been waited for. A busy semaphore
// is one endless hold, so with a queue that is the time since the release before.
func (p *permits) measureRelease(s *permitStats, now int64) (inTheWay int64) {
	if s.holders.used.Load() {
		s.forget(p.held == 0)
	}
	if p.held == 0 && (p.timed || s.meter.Probed()) {
		p.timed = false
		inTheWay = s.meter.EndHold(now)
	}
	if p.room.Len() > 0 {
		inTheWay = now - s.movedAt.Swap(now)
	}
	return inTheWay
}
