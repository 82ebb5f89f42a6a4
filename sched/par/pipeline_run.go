package par

import (
	"context"
	"sync"
	"time"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
)

const (
	cheapItem   = int64(2 * time.Microsecond) // about what it costs to pass an item to another task
	initialDebt = 16 * cheapItem
	maxDebt     = 4096 * cheapItem
)

// stageWait begins a stage's name under /waits, where package explain looks for it.
const stageWait = "pipeline stage "

// A token stands for an item in flight, as in oneTBB. It belongs to the task that carries it.
// An item that runs inline has none.
type token struct {
	number int64
	resume func(*token) // the rest of its way, while it is queued
	runner *engine.Runner
	took   int64 // in the source and the stages so far
}

type stage struct {
	mode  Mode
	label *engine.Label
	busy  *measure.Row // the wall time of its calls, unless it is parallel
	calls int64        // that the reader has made and not yet reported

	// The run's mu guards these. A serial stage gives each token a turn: its number if the
	// stage keeps the order, and otherwise its place among the arrivals.
	turn, arrivals int64
	waiting        map[int64]*token
}

// A pipelineRun is one call of [Pipeline.Run].
//
// One task, the reader, ranges over the source; if that blocks, the engine takes its worker away.
// For each item it starts a task, which carries the item from stage to stage. At a serial
// stage where it is not its turn, the task leaves the item and ends, and whoever ends the turn
// before starts another. So no task but the reader ever waits.
//
// While items are cheap the reader runs them inline, one by one. None is in flight then, so
// every stage's mode is met without a lock.
type pipelineRun struct {
	ctx      context.Context // done after a failure
	team     engine.Team
	outcome  outcome
	paths    span.Meeting
	stages   []*stage // the last first
	inFlight int

	// These are the reader's.
	reader      *engine.Runner
	inline      bool
	since, tick int64 // when it last looked at the clock, and the tick then
	admitted    int64

	mu        sync.Mutex // guards the rest
	fresh     []*token   // that wait for a task
	resumed   []*token   // likewise, but further along, so they go first
	held      int        // tokens
	debt      int64      // what items have taken beyond cheapItem, less what later ones have saved
	running   int        // tasks
	exhausted bool       // the source has ended without an error
	room      condition  // for the reader
	progress  condition  // for the caller
}

func (p *pipelineRun) addStage(name string, mode Mode) *stage {
	s := &stage{mode: mode, label: p.team.Label().Named(name), waiting: map[int64]*token{}}
	if mode != Parallel {
		s.busy = measure.Signals.Row(stageWait + measure.Name(name))
	}
	p.stages = append(p.stages, s)
	return s
}

// occupied records a time in which no other item could pass the stage, and returns its length.
func (s *stage) occupied(r *engine.Runner, from, to int64) int64 {
	if s.busy != nil {
		s.busy.BeginWait(r.WorkerID(), from).End(to)
	}
	return to - from
}

func (p *pipelineRun) source() *stage { return p.stages[len(p.stages)-1] }
func (p *pipelineRun) stopped() bool  { return p.ctx.Err() != nil }
func (p *pipelineRun) complete() bool { return p.exhausted && p.held == 0 }

func (p *pipelineRun) run(read func() error) error {
	defer context.AfterFunc(p.ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.room.wakeAll()
		p.progress.wakeAll()
	})()
	p.start(p.team.As(p.source().label), func(r *engine.Runner) error {
		p.reader, p.since = r, clock.Now()
		defer p.reportCalls()
		err := read()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.exhausted = err == nil
		return err
	})

	p.mu.Lock()
	for p.running > 0 || !p.complete() && !p.stopped() {
		p.progress.wait(&p.mu)
	}
	if !p.complete() {
		p.outcome.fail(context.Cause(p.ctx))
	}
	p.fresh, p.resumed = nil, nil // a task that is still queued keeps no item
	for _, s := range p.stages {
		s.waiting = nil
	}
	p.mu.Unlock()
	p.paths.Leave()
	return p.outcome.claim()
}

// start queues f as a task, which itself is not counted: the calls of the stages are.
// The caller of Run does not wait for one that starts too late.
func (p *pipelineRun) start(team engine.Team, f func(*engine.Runner) error) {
	team.Go(true, func(r *engine.Runner, _ bool) {
		p.mu.Lock()
		wanted := !p.stopped()
		if wanted {
			p.running++
		}
		p.mu.Unlock()
		if !wanted {
			r.Omit()
			return
		}
		p.outcome.watch(team.Label(), func() error { return f(r) }, func() {
			p.paths.Arrive()
			p.mu.Lock()
			defer p.mu.Unlock()
			r.Omit()
			if p.running--; p.running == 0 && (p.complete() || p.stopped()) {
				p.progress.wakeOne()
			}
		})
	})
}

// admit puts an item in flight, and waits until there is room for another.
func (p *pipelineRun) admit(resume func(*token)) {
	t := &token{number: p.admitted, resume: resume, took: p.source().occupied(p.reader, p.since, clock.Now())}
	p.admitted++
	p.reportCalls()
	p.mu.Lock()
	p.held++
	p.fresh = append(p.fresh, t)
	p.mu.Unlock()
	p.start(p.team, p.carry)

	p.mu.Lock()
	for (p.held >= p.inFlight || p.debt == 0 && p.held > 0) && !p.stopped() {
		p.room.wait(&p.mu)
	}
	p.inline = p.debt == 0
	p.mu.Unlock()
	p.restartClock(clock.Now())
}

// carry takes the most urgent item as far as it can go. There is one call for each that is queued.
func (p *pipelineRun) carry(r *engine.Runner) error {
	p.mu.Lock()
	queue := &p.resumed
	if len(*queue) == 0 {
		queue = &p.fresh
	}
	t := popFirst(queue)
	p.mu.Unlock()
	resume := t.resume
	t.runner, t.resume = r, nil
	resume(t)
	return nil
}

// enter reports whether it is t's turn at a serial stage. If not, the caller has given t up.
func (p *pipelineRun) enter(s *stage, t *token, resume func(*token)) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	turn := t.number
	if s.mode == SerialAnyOrder {
		turn = s.arrivals
		s.arrivals++
	}
	if turn == s.turn {
		return true
	}
	t.resume, s.waiting[turn] = resume, t
	return false
}

// call runs a stage on an item in flight, and reports whether the item goes on.
func (p *pipelineRun) call(s *stage, t *token, f func() error) bool {
	if p.stopped() {
		return false
	}
	var err error
	t.runner.RunAs(s.label, func() {
		start := clock.Now()
		err = f()
		t.took += s.occupied(t.runner, start, clock.Now())
	})
	if p.outcome.fail(err); err == nil && s.mode != Parallel {
		p.endTurn(s)
	}
	return err == nil
}

func (p *pipelineRun) endTurn(s *stage) {
	p.mu.Lock()
	s.turn++
	next := s.waiting[s.turn]
	if next != nil {
		delete(s.waiting, s.turn)
		p.resumed = append(p.resumed, next)
	}
	p.mu.Unlock()
	if next != nil {
		p.start(p.team, p.carry)
	}
}

func (p *pipelineRun) retire(t *token) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held--
	p.addDebt(t.took, 1)
	p.room.wakeOne()
}

// addDebt needs mu.
func (p *pipelineRun) addDebt(took, items int64) {
	p.debt = min(max(p.debt+took-items*cheapItem, 0), maxDebt)
}

// called follows each call that the reader makes. It reads no clock unless a tick has come.
func (p *pipelineRun) called(s *stage) {
	if s.calls++; measure.Tick() != p.tick {
		p.sample(s)
	}
}

// sample charges the time since the last tick to the stage in which this one came, as a profiler would.
func (p *pipelineRun) sample(s *stage) {
	if !p.inline {
		return
	}
	now := clock.Now()
	p.reader.Charge(s.label, now)
	took := s.occupied(p.reader, p.since, now)
	p.mu.Lock()
	p.addDebt(took, p.source().calls)
	p.inline = p.debt == 0
	p.mu.Unlock()
	p.reportCalls()
	p.restartClock(now)
}

func (p *pipelineRun) restartClock(now int64) {
	if p.since = p.reader.BetweenSteps(now); p.inline {
		p.tick = measure.ArmTick(p.since)
	}
}

func (p *pipelineRun) reportCalls() {
	for _, s := range p.stages {
		if s.calls > 0 {
			p.reader.CountCalls(s.label, s.calls)
			s.calls = 0
		}
	}
}
