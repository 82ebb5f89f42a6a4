package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/spin"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// A Loop is one parallel loop over the indices from 0 up to N, where N > 0.
//
// The caller runs it, and asks for one helper, who asks for the next: as many participants as
// the pool has workers. Each works through a range of its own, and then steals half of another's.
type Loop struct {
	N     int
	Grain int // the length of each call of Body; with 0, calls are sized by timing them
	Limit int // if not 0, the participants are this many goroutines

	Body Body
	// Interruptible says that Body returns early, after one index at least, when it sees interrupt set.
	Interruptible bool
	// Fallible says that Body uses its context, which is then cancelled by the first failure.
	Fallible bool
}

// A Body runs the indices from lo up to hi, and returns the first that it has not run.
type Body func(ctx context.Context, lo, hi int, interrupt *atomic.Bool) (next int, err error)

// helpAfter is the least work that is worth sharing.
const helpAfter = int64(3 * time.Microsecond)

// A loop counts in units: indices, or blocks of Grain indices.
type loop struct {
	Loop
	ctx    context.Context
	cancel context.CancelCauseFunc // nil unless it is fallible
	label  *Label
	width  *width
	began  int64
	start  *span.Path

	stopped atomic.Bool // no more steps start
	asked   atomic.Bool // a helper is queued
	done    wait.Signal
	paths   span.Meeting

	mu      sync.Mutex
	parts   []*part      // of the participants
	members atomic.Int32 // len(parts)
	begun   bool         // first has had a participant
	closed  bool         // nobody may join
	lent    bool         // the caller's place in the width
	err     error
	ending  Ending
	alarm   *alarm

	first    part
	ownWidth width
	room     [2]*part
}

// Run returns when no call of Body is running. It returns nil if every index ran without an
// error, and else the first error or the cause of ctx. It passes on a body's Goexit, and a
// panic as a *PanicError.
func (spec Loop) Run(ctx context.Context) error {
	caller := Caller()
	p := poolFor(ctx, caller)
	base := caller.labelIn(p)
	if base == nil { // nothing keeps the runtime open
		var err error
		if p, err = AdmitFor(ctx, caller); err != nil {
			return err
		}
		defer p.background.release(1)
		base = &p.background.base
	}
	tags, ctx, err := p.tagsFor(ctx, caller)
	if err != nil {
		return err
	}
	l := &loop{Loop: spec, ctx: ctx, label: base.forCaller(ctx, tags)}
	if spec.Fallible {
		l.ctx, l.cancel = p.contextFor(ctx)
		defer l.cancel(nil)
	}
	l.first.hi, l.parts, l.width = (spec.N-1)/max(spec.Grain, 1)+1, l.room[:0], caller.widthOr(&l.ownWidth, p)
	l.began, l.start = clock.Now(), span.Here()
	l.run(caller)
	return l.err
}

// labelIn returns the runner's label, if that is a task of p's. r may be nil.
func (r *Runner) labelIn(p *Pool) *Label {
	if r == nil || r.pool != p {
		return nil
	}
	return r.Label()
}

func (l *loop) run(caller *Runner) {
	p, c := l.label.Pool(), l.label.class
	own := caller.labelIn(p)
	defer l.finish(caller) // also after a Goexit
	switch {
	case l.Limit > 0:
		l.startGoroutines()
	case own != nil && own.class == c && (c.cap == 0 || caller.Worker != nil || caller.permit != nil):
		if own != l.label {
			defer caller.nestAs(l.label)()
			defer caller.annotate()()
		}
		l.participate(caller, l.join(), false)
	case caller == nil && p.anyoneMayWork(c):
		r := l.label.beginExternal(l.label.measureExternal(true))
		defer r.endExternal()
		defer r.annotate()()
		l.participate(r, l.join(), false)
	default:
		l.askForHelp()
	}
}

// nestAs counts what the runner does until end as a task of its own, with another label.
func (r *Runner) nestAs(l *Label) (end func()) {
	outer, phase := r.Label(), measure.Phase{}
	if w := r.Enter(); w != nil {
		now := clock.Now()
		phase = w.account.Interrupt(now)
		r.switchTo(l)
		w.account.Begin(now)
		r.Leave()
	} else {
		r.relabelDetached(l)
	}
	return func() {
		w := r.Enter()
		if w == nil {
			r.external.Count(1, 0, 0)
			r.relabelDetached(outer)
			return
		}
		now := clock.Now()
		w.account.Finish()
		w.account.End(now)
		r.switchTo(outer)
		w.account.Resume(phase, now)
		r.Leave()
	}
}

// anyoneMayWork reports whether a goroutine that is no worker may do the class's work.
func (p *Pool) anyoneMayWork(c *class) bool {
	return !c.restricted() && c.homes == nil && !p.reserved && p.span == nil
}

// finish waits for the participants, and ends as the first body that failed did.
func (l *loop) finish(caller *Runner) {
	if !l.done.IsSet() {
		l.lend()
		if p := l.label.Pool(); caller == nil && l.Limit == 0 && p.maySpin() {
			p.spinUntil(&l.done)
		}
		if l.done.Wait(l.ctx, wait.Current()) != nil {
			l.abandon()
			l.done.Await()
		}
	}
	l.paths.Leave()
	l.alarm.Stop()
	goruntime.Acquire(l)
	l.Body = nil // a helper that is still queued keeps nothing of the program's
	if l.ending.Panic != nil {
		panic(l.ending.Panic)
	}
	caller.raise(l.ending)
}

// abandon stops a loop whose context is done. Its caller does not wait for a helper to start.
func (l *loop) abandon() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.interruptAll(); !l.begun {
		l.err = context.Cause(l.ctx)
		l.close()
	}
}

func (l *loop) interruptAll() {
	for _, p := range l.parts {
		if !p.interrupt.Load() { // every participant that leaves comes here
			p.interrupt.Store(true)
		}
	}
}

func (l *loop) startGoroutines() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.begun = true
	for range min(l.Limit, l.first.hi) {
		l.parts = append(l.parts, &l.first)
		start := Team{label: l.label}.Spawning()
		work := func(r *Runner) {
			defer start.Begin(r, &l.paths)()
			l.participate(r, &l.first, true)
		}
		go l.label.External(nil, work, func(Ending) {})
	}
}

// askForHelp queues a helper, unless one is queued or there would be no room for it.
func (l *loop) askForHelp() {
	if l.asked.Load() || l.members.Load() > 0 && l.width.free.Load() <= 0 || l.asked.Swap(true) {
		return
	}
	l.label.Retain()
	l.label.Submit(l.help)
}

func (l *loop) help(r *Runner) {
	if early := l.began + helpAfter - clock.Now(); early > 0 && l.members.Load() > 0 {
		spin.For(early) // the caller may be about to finish
	}
	var p *part
	if l.takePlace() {
		p = l.join()
		defer l.width.give()
	}
	if l.asked.Store(false); p == nil {
		r.Omit()
		return
	}
	r.ownFailures(func() { l.participate(r, p, true) })
}

// takePlace always finds one for the first participant, whose caller only waits.
func (l *loop) takePlace() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.begun && !l.closed {
		l.width.free.Add(-1)
		return true
	}
	return !l.closed && l.width.take()
}

// join returns the range of a new participant, or nil if it is too late.
func (l *loop) join() (p *part) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return nil
	case l.begun:
		p = new(part)
		if !l.stealFor(p) {
			return nil
		}
	default:
		l.begun, p = true, &l.first
	}
	l.parts = append(l.parts, p)
	l.members.Add(1)
	return p
}

// participate works until nothing is left to take, or the loop has stopped.
func (l *loop) participate(r *Runner, p *part, ownTask bool) {
	outer, returned := r.width, false
	defer func() {
		if r.width = outer; !returned {
			l.fail(nil, r.endingOf(recover()))
		}
		if ownTask {
			r.FinishEarly()
		}
		l.leave(p)
	}()
	if l.Limit == 0 {
		r.width = l.width
	}
	l.work(r, p)
	returned = true
}

func (l *loop) leave(p *part) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.Index(l.parts, p)
	l.parts[at], l.parts = l.parts[len(l.parts)-1], l.parts[:len(l.parts)-1]
	if l.members.Add(-1); len(l.parts) == 0 {
		l.close()
	}
}

// close lets the caller go on, in the place of the last participant. The caller holds mu.
func (l *loop) close() {
	if l.closed = true; l.lent {
		l.width.free.Add(-1)
	}
	l.done.Set()
}

// lend lets another body run in the caller's place until close.
func (l *loop) lend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lent = !l.closed && l.Limit == 0; l.lent {
		l.width.give()
	}
}

func (l *loop) fail(err error, ending Ending) {
	l.mu.Lock()
	if l.ending.Panic == nil && ending != (Ending{}) {
		l.ending, l.alarm = ending, l.label.Pool().runtime.alarm(ending.Panic, false)
	}
	if ending.Panic != nil {
		err = ending.Panic
	}
	if l.err == nil {
		l.err = err
	}
	first := l.err
	l.stopped.Store(true)
	l.interruptAll()
	l.mu.Unlock()
	if l.cancel != nil {
		l.cancel(first)
	}
}
