package lock

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/spin"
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

// permitSpin is how long a caller tries for permits before it queues, in
// nanoseconds. It is a guess, and short because a spinner has no place in line.
const permitSpin = 2 * goroutineSpin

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
	gauge named[gauge, *gauge]

	room  wait.Room[request]
	held  int64 // valid while frozen
	timed bool  // likewise
}

// A request is what a waiter asks for.
type request struct {
	weight int64
	from   goruntime.ID
}

// A gauge is the part of permits that only a named or contended one has.
type gauge struct {
	meter *measure.Meter

	// holder is the goruntime.ID of one who holds permits, or 0. It is set while
	// frozen, and cleared by any release, for that may be the holder's.
	holder  atomic.Uint64
	movedAt atomic.Int64 // when the queue formed, or last saw a release; written while frozen

	// For reports of who waits for what.
	serial    atomic.Int64 // of the holder's task; written before holder
	impatient atomic.Int32 // waiting writers that have a deadline
	semaphore atomic.Bool  // set when a queue forms
}

func newGauge(name string) *gauge {
	g := new(gauge)
	g.meter = measure.Attach(measure.Locks.Row(name), g)
	return g
}

// Row is part of [wait.Lock].
func (g *gauge) Row() *measure.Row { return g.meter.Row() }

// Progressing is part of [wait.Lock].
func (g *gauge) Progressing(now int64) bool {
	return progressing(goruntime.ID(g.holder.Load()), now-g.movedAt.Load())
}

// count counts an acquisition of weight permits while others were out, and
// reports whether it begins a hold that should be timed. Only one caller at a
// time can have found none out, which makes it the meter's holder.
func (g *gauge) count(weight, others int64) (timed bool) {
	if others == 0 && weight > 0 {
		return g.meter.Acquire()
	}
	g.meter.Join()
	return false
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

// notice is noticeHold for a caller that waits elsewhere.
func (p *permits) notice() {
	p.freeze()
	p.noticeHold()
	p.thaw()
}

// noticeHold has a hold that keeps someone waiting timed, if it is not.
func (p *permits) noticeHold() {
	if !p.timed && p.held > 0 {
		p.timed = true
		p.gauge.Load().meter.NoticeHold(func() bool { return true })
	}
}

func (p *permits) timeHold(g *gauge, holder goruntime.ID) {
	p.timed = true
	g.setHolder(holder)
	g.meter.BeginHold(0, 0) // the gauge knows the holder, which may change within a hold
}

// takeThawed takes permits if that needs no freeze. It may fail though they are free.
func (p *permits) takeThawed(weight, size int64) bool {
	for {
		state := p.state.Load()
		others := int64(state & heldMask)
		if state&frozen != 0 || weight > min(size, heldMask)-others {
			return false
		}
		if !p.state.CompareAndSwap(state, state+uint64(weight)) {
			continue
		}
		if g := p.gauge.Load(); g != nil && g.count(weight, others) {
			holder := goruntime.Current()
			p.freeze()
			p.timeHold(g, holder)
			p.thaw()
		}
		return true
	}
}

// takeFrozen takes permits if they are free and nobody is ahead.
func (p *permits) takeFrozen(weight, size int64) bool {
	if p.room.Len() > 0 || weight > size-p.held {
		return false
	}
	p.give(request{weight, goruntime.Current()})
	return true
}

func (p *permits) give(r request) {
	if g := p.gauge.Load(); g != nil && g.count(r.weight, p.held) {
		p.timeHold(g, r.from)
	}
	p.held += r.weight
}

// serve gives permits to the waiters at the front, for as long as they fit.
func (p *permits) serve(size int64) {
	for w := p.room.First(); w != nil && w.Value.weight <= size-p.held; w = p.room.First() {
		p.room.Dismiss()
		p.give(w.Value)
		p.gauge.Load().setHolder(w.Value.from)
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

// acquire waits for permits, of which there must be enough in all.
func (p *permits) acquire(ctx context.Context, weight, size int64) error {
	if p.try(weight, size) {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	began := clock.Now()
	g, caller := p.gauge.orCallSite(newGauge), wait.Current()
	w := p.takeOrEnter(g, caller, weight, size)
	// Only now, so that a waiter whom the counters show has its place in line.
	waiting := g.meter.BeginWait(wait.WorkerOf(caller), began)
	return conclude(ctx, waiting, w == nil || p.park(ctx, w, size))
}

// park waits until w has its permits, or withdraws it once ctx is done.
func (p *permits) park(ctx context.Context, w *wait.Waiter[request], size int64) (acquired bool) {
	g := p.gauge.Load()
	if w.Value.weight == writerWeight {
		if _, limited := ctx.Deadline(); limited {
			g.impatient.Add(1)
			defer g.impatient.Add(-1)
		}
	}
	return w.ParkContext(ctx, g, func() bool { return p.withdraw(w, size) })
}

// spin tries for permits briefly, so that brief holds seldom make a queue. Behind
// a queue it would only keep the CPU from those who are being woken.
func (p *permits) spin(g *gauge, caller wait.Task, weight, size int64) (acquired bool) {
	now := clock.Now()
	if !multicore || p.isFrozen() || caller != nil && !caller.BeginSpin(g.Row(), now) {
		return false
	}
	for end := now + permitSpin; !acquired && now < end && !p.isFrozen(); {
		now = spin.For(spinStep)
		acquired = p.takeThawed(weight, size)
	}
	if caller != nil {
		caller.EndSpin(now)
	}
	return acquired
}

// takeOrEnter queues the caller, or returns nil if it could take the permits.
func (p *permits) takeOrEnter(g *gauge, caller wait.Task, weight, size int64) *wait.Waiter[request] {
	if p.spin(g, caller, weight, size) {
		return nil
	}
	r := request{weight, goruntime.Current()}
	p.freeze()
	defer p.thaw()
	if p.takeFrozen(weight, size) {
		return nil
	}
	if p.room.Len() == 0 {
		g.movedAt.Store(clock.Now())
		g.semaphore.Store(size != writerWeight)
	}
	return p.room.Enter(caller, r)
}

// withdraw takes a waiter out, unless it has its permits. That may let in those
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
	if g := p.gauge.Load(); g != nil && g.holder.Load() != 0 {
		g.holder.Store(0)
	}
	for state := p.state.Load(); state&frozen == 0; state = p.state.Load() {
		if held = int64(state & heldMask); held < weight || held > limit {
			return held, false
		}
		if held == weight && state&heldTimed != 0 {
			break
		}
		if p.state.CompareAndSwap(state, state-uint64(weight)) {
			return held, true
		}
	}
	p.freeze()
	if held = p.held; held < weight || held > limit {
		p.thaw()
		return held, false
	}
	p.held -= weight
	var now, inTheWay int64
	g := p.gauge.Load()
	if g != nil {
		now = clock.Now()
		inTheWay = p.measureRelease(g, now)
	}
	p.serve(size)
	p.thaw()
	if inTheWay > 0 {
		chargeCaller(g.Row().HoldSites(), inTheWay, now)
	}
	return held, true
}

// measureRelease returns how long a release has been waited for. A busy semaphore
// is one endless hold, so with a queue that is the time since the release before.
func (p *permits) measureRelease(g *gauge, now int64) (inTheWay int64) {
	if p.timed && p.held == 0 {
		p.timed = false
		inTheWay = g.meter.EndHold(now)
	}
	if p.room.Len() > 0 {
		inTheWay = now - g.movedAt.Load()
	}
	g.movedAt.Store(now)
	return inTheWay
}
