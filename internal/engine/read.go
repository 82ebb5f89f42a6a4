package engine

import (
	"cmp"
	"errors"
	"math"
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/reading"
)

// Read returns the counters of the runtime. It needs no free worker.
func (rt *Runtime) Read() *reading.Process { return rt.pools[0].entry.Read() }

// IsFirst reports whether no other runtime was open when this one started.
func (rt *Runtime) IsFirst() bool { return rt.pools[0].entry.First() }

func (p *Pool) read() (reading.Pool, int64) {
	pool, now := p.ledger.Read()
	pool.Unsampled = p.runtime.inBubble || !goruntime.CanSample()
	for i, w := range p.workers {
		pool.Workers[i].Queued = w.queued()
		if times := &pool.Workers[i].Times; pool.Unsampled { // so that the rows which are shown add up
			times.NoWork, times.Blocked = times.NoWork+times.Blocked, 0
		}
		w.lease.read(&pool.Workers[i], now)
	}
	for _, c := range p.classes {
		pool.Queued += c.queued()
	}
	pool.Suspended, pool.Handoffs, pool.SeenBlocked = p.suspended.Load(), p.handoffs.Load(), p.seenBlocked.Load()
	if p.classed {
		p.readClasses(&pool)
	}
	if p.span != nil {
		work, longest := p.span.Read()
		pool.Span = &reading.Span{Work: work, Length: longest.Length(), ByName: longest.Shares()}
	}
	return pool, now
}

func (p *Pool) readClasses(into *reading.Pool) {
	into.HeldBack = map[string]int64{}
	for _, c := range p.classes {
		into.Classes = append(into.Classes, reading.ClassState{Name: c.name, Queued: c.queued(), Workers: c.permits.Load(), Limit: c.limit()})
		into.HeldBack[c.name] = c.heldBack.Load()
	}
	for _, w := range p.workers {
		if c := w.shownClass.Load(); c != nil {
			into.Classes[c.number].Queued += w.queued()
		}
	}
}

// sampleHeldBack books the time before a look to each class that its limit keeps from an idle worker.
func (p *Pool) sampleHeldBack(elapsed int64) {
	for _, c := range p.classes {
		if c.restricted() && !p.idle.AllBusy() && c.permits.Load() >= c.limit() && c.hasWork() {
			c.heldBack.Add(min(elapsed, 3*int64(longestPause)))
		}
	}
}

// pinHistory sums up the threads that a worker has been pinned to.
type pinHistory struct {
	since     int64 // of the pin, or of the wait for its thread; 0 if there is none
	pinnedFor int64
	lost      int64
	cpu       machine.CPUTime
	turns     machine.Turns
}

func (h *pinHistory) end(thread *machine.Thread, now int64) {
	used := thread.Time()
	turns := thread.Turns()
	h.pinnedFor, h.since = h.pinnedFor+max(now-h.since, 0), now
	h.cpu = machine.CPUTime{User: h.cpu.User + used.User, System: h.cpu.System + used.System}
	h.turns = machine.Turns{Count: h.turns.Count + turns.Count, Delay: h.turns.Delay + turns.Delay, Missing: cmp.Or(h.turns.Missing, turns.Missing)}
}

var errMoved = errors.New("its thread's CPUs have been changed from outside")

func (l *lease) read(into *reading.Worker, now int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	history, why := l.pinHistory, cmp.Or(l.refused, l.why, errNotYet)
	if thread := l.thread.Load(); thread != nil {
		if into.Stopped {
			now = l.since + min(now-l.since, into.Overall()-history.pinnedFor)
		}
		history.end(thread, now)
		if why, into.CPU = nil, thread.CPU(); thread.Moved() {
			why = errMoved
		}
	}
	if why != nil {
		into.Unpinned = why.Error()
	}
	into.Pinned, into.Unpins = history.pinnedFor, history.lost
	into.CPUUser, into.CPUSystem = history.cpu.User, history.cpu.System
	into.Switches, into.CPUDelay, into.NoSchedstat = history.turns.Count, history.turns.Delay, history.turns.Missing
}

// Binding returns the CPUs that a worker is pinned to, or is to be once that pays; or why it is not.
func (p *Pool) Binding(worker int) (cpus []int, unpinned error) {
	l := &p.workers[worker].lease
	l.mu.Lock()
	defer l.mu.Unlock()
	switch thread := l.thread.Load(); {
	case thread != nil:
		return thread.CPUs(), nil
	case p.leased && l.refused == nil:
		return l.mask, PinHazard()
	}
	return nil, cmp.Or(l.refused, l.why)
}

// Refusal returns why a worker cannot be pinned at all, as far as is known.
func (p *Pool) Refusal(worker int) error {
	l := &p.workers[worker].lease
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.mask == nil {
		return l.why
	}
	return l.refused
}

// Leased reports whether the workers are pinned only while that pays.
func (p *Pool) Leased() bool { return p.leased }

// dispatchCost measures what the worker loop spends on an untimed task, in nanoseconds. That is less
// than a reading of the clock, so it cannot be timed in place: this times a batch of empty tasks.
var dispatchCost = sync.OnceValue(func() float64 {
	w, r := new(Worker), &Runner{Hold: new(Hold)}
	w.Deque.Init(dequeCapacity)
	empty := &Job{Run: func(_ *Job, r *Runner) { r.Leave() }}
	best := int64(math.MaxInt64)
	for range 8 {
		for range dequeCapacity {
			w.Deque.Push(empty)
		}
		start := clock.Now()
		for j := w.Deque.Pop(); j != nil && r.Hold.TryEnter(); j = w.Deque.Pop() {
			j.Run(j, r)
			w.account.Finish()
		}
		best = min(best, clock.Now()-start-clock.ReadCost())
	}
	return float64(max(best, 0)) / dequeCapacity
})
