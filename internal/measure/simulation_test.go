//go:build !notiming

package measure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/testing/testenv"
)

const (
	µs = int64(time.Microsecond)
	ms = int64(time.Millisecond)
)

// A fakeProbe is one goroutine, as the simulation's sampler sees it.
type fakeProbe struct {
	running, blocked  int64
	isBlocked, parked bool
}

func (p *fakeProbe) Sums() (running, blocked int64) { return p.running, p.blocked }
func (p *fakeProbe) HasParked() bool                { return p.parked }
func (p *fakeProbe) ForgetParks()                   { p.parked = false }

type fakeWorker struct {
	Account
	probe   fakeProbe
	name    string
	inBatch bool // Finish has allowed another task
}

// A fakeTask is the truth about one task.
type fakeTask struct {
	name string
	ran  int64
}

// A simulation calls accounts as the engine does, on a clock, a tick and a sampler of its own,
// and keeps the true figures. One worker is at work at a time, and the others sleep.
type simulation struct {
	t        *testing.T
	random   *rand.Rand
	ledger   Ledger
	workers  []*fakeWorker
	worker   *fakeWorker
	task     *fakeTask
	probes   []*fakeProbe
	dispatch int64 // what a task in a batch costs

	now, began, tickAt, lookedAt, lookAt int64
	latest                               reading.Pool

	times            reading.Times
	named            map[string]*reading.Named
	durations        []int64
	tasks, waits     int64
	cancelled, timed int64
}

func forSeeds(t *testing.T, seeds uint64, workers int, dispatch int64, test func(s *simulation)) {
	if testenv.Slow() { // one goroutine on a fake clock does the same in every build
		seeds = 1
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(newSimulation(t, seed, workers, dispatch)) })
	}
}

func newSimulation(t *testing.T, seed uint64, workers int, dispatch int64) *simulation {
	s := &simulation{t: t, random: rand.New(rand.NewPCG(seed, 1)), dispatch: dispatch, named: map[string]*reading.Named{}}
	s.now, s.began, s.lookedAt, s.lookAt = ms, ms, ms, ms
	s.ledger.Now = func() int64 { return s.now }
	tick.armedAt.Store(math.MaxInt64) // so ArmTick starts no real timer
	t.Cleanup(func() {
		s.ledger.Close()
		tick.latest.Store(0)
		tick.armedAt.Store(0)
	})
	for i := range uint64(workers) {
		w := new(fakeWorker)
		w.Open(&s.ledger, float64(dispatch), &w.probe)
		w.tasks.random.Seed(seed, 2+2*i)
		w.queue.budget.random.Seed(seed, 3+2*i)
		w.Enter(Parked, s.now)
		s.workers, s.probes = append(s.workers, w), append(s.probes, &w.probe)
	}
	s.latest.Workers = make([]reading.Worker, workers)
	s.wake()
	return s
}

func (s *simulation) between(least, most int64) int64 { return least + s.random.Int64N(most-least+1) }

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// pass moves the clock, and lets the tick and the sampler do what falls due.
func (s *simulation) pass(nanos int64) {
	if w := s.worker; s.tickAt == 0 && w.state == Running && w.tasks.batch && w.tasks.tick == Tick() {
		s.tickAt = s.now + int64(tickAfter)
	}
	if s.now += nanos; s.tickAt != 0 && s.tickAt <= s.now {
		tick.latest.Store(s.tickAt)
		s.tickAt = 0
	}
	for ; s.lookAt <= s.now; s.lookedAt, s.lookAt = s.lookAt, s.lookAt+s.between(200*µs, 600*µs) {
		for _, p := range s.probes {
			if p.isBlocked {
				p.blocked += s.lookAt - s.lookedAt
			} else {
				p.running += s.lookAt - s.lookedAt
			}
		}
	}
}

func (s *simulation) endBatch() {
	if w := s.worker; w.inBatch {
		w.inBatch = false
		w.End(s.now)
	}
}

func (s *simulation) sleep() {
	s.endBatch()
	s.worker.Enter(Parked, s.now)
}

// wake puts any worker to work.
func (s *simulation) wake() {
	s.worker = s.workers[s.random.IntN(len(s.workers))]
	s.worker.Enter(Scheduling, s.now)
}

func (s *simulation) switchTo(name string) {
	if w := s.worker; w.name != name {
		s.endBatch()
		w.name = name
		w.Switch(name)
	}
}

func (s *simulation) begin(name string) {
	if s.named[name] == nil {
		s.named[name] = new(reading.Named)
	}
	s.switchTo(name)
	if s.task = (&fakeTask{name: name}); s.worker.inBatch {
		s.worker.inBatch = false
		s.worker.Continue()
		return
	}
	if s.worker.Begin(s.now); !s.worker.tasks.batch {
		s.timed++
	}
}

func (s *simulation) countTask() {
	s.tasks++
	s.named[s.task.name].Tasks++
	s.durations = append(s.durations, s.task.ran)
}

func (s *simulation) finish() {
	s.countTask()
	s.leave()
}

func (s *simulation) leave() {
	w := s.worker
	if w.tasks.batch {
		s.pass(s.dispatch)
		s.times.Scheduling += s.dispatch
	}
	if w.inBatch = w.Finish(); !w.inBatch {
		w.End(s.now)
	}
}

// run is a whole task that only computes.
func (s *simulation) run(name string, nanos int64) {
	s.begin(name)
	s.compute(nanos)
	s.finish()
}

func (s *simulation) runTiny(name string, tasks int64) {
	for range tasks {
		s.run(name, s.between(100, 300))
	}
}

func (s *simulation) compute(nanos int64) {
	s.pass(nanos)
	s.task.ran += nanos
	s.times.Task += nanos
	s.named[s.task.name].Task += nanos
}

// block is a wait that Spindle knows nothing of. One in the kernel does not park the goroutine.
func (s *simulation) block(p *fakeProbe, nanos int64, parks bool) {
	p.isBlocked, p.parked = true, p.parked || parks
	s.pass(nanos)
	p.isBlocked = false
	s.times.Blocked += nanos
}

// nest runs a future in place.
func (s *simulation) nest(body func()) {
	task := s.task
	s.task = &fakeTask{name: task.name}
	outer, interrupted := s.worker.Nest()
	body()
	s.countTask()
	s.worker.Unnest(outer, interrupted)
	s.task = task
}

func (s *simulation) suspend(meanwhile func()) {
	task, phase := s.task, s.worker.Suspend(s.now)
	s.waits++
	s.named[task.name].Phases++
	meanwhile()
	s.endBatch()
	s.switchTo(task.name)
	s.worker.Resume(phase, s.now)
	s.task = task
}

// idle has every worker sleep, while a task waits for the lock if there is one.
func (s *simulation) idle(nanos int64, lock *Row) {
	if s.sleep(); lock != nil {
		claim := new(Claim)
		s.ledger.Add(claim, lock)
		defer s.ledger.Remove(claim)
		s.times.Locks += nanos
	}
	s.pass(nanos)
	s.wake()
}

// A fakeExternal is a task on no worker. It computes whenever it is not blocked.
type fakeExternal struct {
	*External
	fake fakeProbe
}

func (s *simulation) beginExternal(name string, detached bool, earlier Phase) *fakeExternal {
	e := &fakeExternal{External: s.ledger.BeginExternal(goruntime.Goroutine{}, name, detached, earlier)}
	e.samples, e.running, e.blocked = &e.fake, 0, 0
	s.probes = append(s.probes, &e.fake)
	return e
}

func (s *simulation) endExternal(e *fakeExternal) {
	e.End(true)
	e.samples, s.probes = e.probe, s.probes[:len(s.probes)-1]
}

// finishDetached has the running task lose its worker, which then finds nothing to do.
func (s *simulation) finishDetached(rest func(*fakeExternal)) {
	e := s.beginExternal(s.task.name, true, s.worker.Interrupt(s.now))
	s.sleep()
	rest(e)
	s.countTask()
	s.endExternal(e)
	s.wake()
}

// read returns the sum of all rows, once it has checked what must hold of every reading.
func (s *simulation) read() (total reading.Worker) {
	pool, now := s.ledger.Read()
	require.Equal(s.t, s.now, now)
	for i := range pool.Workers {
		w := &pool.Workers[i]
		require.Equal(s.t, now-s.began, w.Task+w.Scheduling+w.Locks+w.Blocked+w.NoWork, "a row adds up to the wall time")
		require.LessOrEqual(s.t, w.Spinning, w.Locks+w.NoWork)
		var caused int64
		for _, nanos := range w.IdleCaused {
			caused += nanos
		}
		require.Equal(s.t, w.Locks, caused, "the locks' shares add up")
		s.requireNoFall(&s.latest.Workers[i], w)
		total.Add(w)
	}
	s.requireNoFall(&s.latest.External, &pool.External)
	total.Add(&pool.External)
	s.latest = pool
	require.Equal(s.t, s.tasks, total.Tasks, "tasks")
	require.Equal(s.t, s.tasks+s.waits, total.Phases, "phases")
	require.Equal(s.t, s.cancelled, total.Cancelled, "cancelled")
	for name, want := range s.named {
		if got := total.Named[name]; name != "" {
			require.Equal(s.t, [3]int64{want.Tasks, want.Tasks + want.Phases, want.Cancelled}, [3]int64{got.Tasks, got.Phases, got.Cancelled}, name)
		}
	}
	return total
}

func (s *simulation) requireNoFall(before, after *reading.Worker) {
	figures := func(w *reading.Worker) []int64 {
		all := []int64{w.Task, w.Scheduling, w.Locks, w.Blocked, w.NoWork, w.Spinning, w.Tasks, w.Phases, w.Durations.Total(), w.Durations.Max()}
		for _, name := range taskNames {
			all = append(all, w.Named[name].Task, w.Named[name].Tasks)
		}
		return all
	}
	earlier := figures(before)
	for i, figure := range figures(after) {
		require.GreaterOrEqual(s.t, figure, earlier[i], "figure %d fell", i)
	}
}

func (s *simulation) finalReading() reading.Worker {
	s.endBatch()
	return s.read()
}

func (s *simulation) trueDurations() hist.Counts {
	all := hist.Recorder{Precision: hist.Fine}
	for _, nanos := range s.durations {
		all.Record(nanos, 1)
	}
	return all.Counts()
}
