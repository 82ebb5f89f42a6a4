package measure

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/spindle/spindle/internal/goruntime/relaxed"
)

const (
	// taskPrice is the task time that pays for timing one task.
	taskPrice = int64(16 * time.Microsecond)
	// freeTasks is how many of a worker's first tasks are timed however short.
	freeTasks = 256
	// longestBatch bounds the mean number of untimed tasks between two timed ones.
	longestBatch = 2048
)

// A taskTimer reads the clock around one timed task, or around a batch of untimed ones. So
// sampling loses no time, only the single durations.
//
// Each task is timed with a probability that was fixed before it started, and enters the
// histogram with the inverse of that as its weight. This is the Horvitz-Thompson estimator, which
// is unbiased for any order of long and short tasks. The gaps are geometric, and so have no memory:
// they may be drawn anew at any time, as long as the choice does not depend on the gap itself.
type taskTimer struct {
	finished relaxed.Int64 // the worker writes it; readers may see it late

	// Guarded by Account.mu.
	ran          int64 // the time inside tasks on this worker
	began        int64 // the clock at the start of the task or batch
	dispatchCost float64
	batch        bool
	dropped      int64                       // how many of the finished never ran
	ahead        int64                       // what finished will be, where a task has been dropped or counted early
	dispatched   int64                       // finished, when dispatch costs were last booked
	lastOfBatch  struct{ least, most int64 } // how long it took; see settleMax

	// The rest is the worker's alone.
	more                int64 // how many more tasks may join the batch
	gap, weight         int64 // outside a batch, the untimed tasks before the next timed one; and its weight
	tick                int64 // a batch ends at the next
	baseTime, baseCount int64 // ran and count() at the start
	phase               Phase // of the running task
	recentTime, recent  int64 // the time and number of the latest tasks
	room                int64 // what more began at
	random              rand.PCG
}

// A Phase is what a task takes along when it leaves its worker, or calls another in place.
type Phase struct {
	ran    int64
	weight int64 // 0 if it is not timed
}

// count returns how many tasks have run to their end.
func (t *taskTimer) count() int64 {
	finished := t.finished.Load()
	if finished < t.ahead {
		finished++ // Finish has yet to count it
	}
	return finished - t.dropped
}

func (t *taskTimer) unbookedDispatch() int64 {
	if !t.batch {
		return 0
	}
	finished := t.finished.Load()
	count := finished - t.dispatched
	t.dispatched = finished
	return int64(float64(count) * t.dispatchCost)
}

func (t *taskTimer) timeNext() { t.gap, t.weight = 0, 1 }

func (t *taskTimer) forget() {
	t.timeNext()
	t.recentTime, t.recent = 0, 0
}

// draw chooses the next task to time, at a rate that suits the length of the latest.
func (t *taskTimer) draw() {
	t.timeNext()
	if t.recent == 0 || t.finished.Load() < freeTasks {
		return
	}
	// A few tasks say little, so the rate falls no faster than they come.
	t.weight = max(min(taskPrice*t.recent/max(t.recentTime, 1), longestBatch, 8*t.recent), 1)
	if t.weight > 1 {
		t.gap = int64(rand.New(&t.random).ExpFloat64() / -math.Log1p(-1/float64(t.weight)))
	}
	if t.recentTime > 32*taskPrice {
		t.recentTime, t.recent = t.recentTime/2, t.recent/2
	}
}

// Finish counts a finished task. It reports whether another may follow in the same batch,
// after Continue. Otherwise the worker must call End.
func (a *Account) Finish() (mayContinue bool) {
	a.tasks.finished.Add(1)
	return a.tasks.more > 0 && Tick() == a.tasks.tick
}

// Continue records that another task starts in the batch.
func (a *Account) Continue() { a.tasks.more-- }

// FinishEarly shows the running task as finished from now on. Finish must follow,
// before the task could wait.
func (a *Account) FinishEarly() {
	a.mu.Lock()
	a.tasks.ahead = a.tasks.finished.Load() + 1
	a.mu.Unlock()
}

// Cancel counts work that is dropped before it has started.
func (a *Account) Cancel() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cancelled++
	if a.names.current != nil {
		a.names.current.Cancelled++
	}
}

// Omit keeps the running task out of every count. Finish must follow, before the task could wait.
func (a *Account) Omit() {
	a.mu.Lock()
	t := &a.tasks
	t.dropped, t.ahead, t.phase.weight = t.dropped+1, t.finished.Load()+1, 0
	a.mu.Unlock()
}

// Begin records that the worker starts a task.
func (a *Account) Begin(now int64) {
	t := &a.tasks
	if t.gap == 0 && Timing {
		a.Resume(Phase{weight: t.weight}, now)
		t.gap = -1 // End draws it, knowing how long this task took
		return
	}
	t.gap--
	a.Resume(Phase{}, now)
}

// Resume records that a task goes on.
func (a *Account) Resume(phase Phase, now int64) {
	t := &a.tasks
	if !Timing { // the worker still has to look around now and then
		t.more, t.tick = longestBatch, ArmTick(now)
		return
	}
	a.mu.Lock()
	a.advance(now)
	a.state = Running
	a.blocks.restart()
	t.began, t.baseTime, t.baseCount = now, t.ran, t.count()
	// A task that has proved long is followed to its end, for the maximum.
	t.phase, t.batch, t.dispatched = phase, phase.weight == 0 && phase.ran < int64(tickAfter), t.finished.Load()
	a.mu.Unlock()
	if t.batch {
		t.more, t.room, t.gap, t.tick = t.gap, t.gap, 0, ArmTick(now)
	}
}

// End moves the worker from Running to Scheduling, between two tasks.
func (a *Account) End(now int64) {
	if !Timing {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch phase := a.interrupt(now, true); {
	case phase.weight > 0:
		a.record(phase.ran, phase.weight)
	case phase.ran > 0:
		a.recordMax(phase.ran)
	}
}

// Suspend moves the worker from Running to Scheduling, because its task waits or has been
// detached. The result is for Resume, on any worker.
func (a *Account) Suspend(now int64) Phase {
	if !Timing {
		return Phase{}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waits++
	if a.names.current != nil {
		a.names.current.Phases++
	}
	return a.interrupt(now, false)
}

// interrupt ends the task or batch, and returns what is known of its last task, which may have finished.
func (a *Account) interrupt(now int64, finished bool) Phase {
	t := &a.tasks
	a.advance(now)
	a.state = Scheduling
	ran, count, phase := t.ran-t.baseTime, t.count()-t.baseCount, t.phase
	a.settleMax(ran)
	t.recentTime, t.recent = t.recentTime+ran+int64(float64(count)*t.dispatchCost), t.recent+count
	if !t.batch {
		if phase.ran += ran; t.gap < 0 {
			t.draw()
		}
		return phase
	}
	others := count
	if finished {
		others--
	}
	alone := others == 0 && t.more == t.room
	if t.gap, t.more = t.more, 0; alone {
		phase.ran += ran
	} else {
		a.recordMax(phase.ran) // that was the first task's
		phase.ran = 0
	}
	if tick := Tick(); tick != t.tick { // the last task has run since then
		before := min(tick, t.began+LatestTick) - t.began
		least := max(ran-before, 0)
		most := max(ran-max(others, 0)*taskPrice/t.weight, least) // if the others were as usual
		t.recentTime, t.recent = ran, count
		switch t.draw(); {
		case alone:
		case least <= before/2: // it does not stand out
			phase.ran = least
		case finished:
			phase.ran, t.lastOfBatch.least, t.lastOfBatch.most = least, least, most
			t.timeNext()
		default:
			phase.ran = most
		}
	}
	return phase
}

// settleMax decides how long the task was that ended a batch late, given the time of the next
// one, or 0. If that is long too, then so were probably some of the batch's others.
func (a *Account) settleMax(next int64) {
	last := &a.tasks.lastOfBatch
	if next < last.least*2/3 {
		a.recordMax(last.most)
	}
	last.least, last.most = 0, 0
}

// Nest records that the running task calls another in place. The results are for Unnest.
func (a *Account) Nest() (outer Phase, interrupted bool) {
	if t := &a.tasks; t.more > 0 && Tick() == t.tick {
		t.more--
		return Phase{}, false
	}
	return a.nestSlowly(), true
}

func (a *Account) nestSlowly() Phase {
	now := a.ledger.Now()
	outer := a.Interrupt(now)
	a.Begin(now)
	return outer
}

// Interrupt is Suspend for a task that calls another, and does not wait.
func (a *Account) Interrupt(now int64) Phase {
	if !Timing {
		return Phase{}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.interrupt(now, false)
}

// Unnest records that the inner task has finished. It is called on the account of the worker
// that the two are on by then.
func (a *Account) Unnest(outer Phase, interrupted bool) {
	// After a tick the inner task may have been long, and its time must not join the outer one's.
	if a.tasks.finished.Add(1); interrupted || Tick() != a.tasks.tick {
		now := a.ledger.Now()
		a.End(now)
		a.Resume(outer, now)
	}
}

func (a *Account) record(duration, weight int64) {
	a.durations.Record(duration, weight)
	if a.names.current != nil {
		a.names.current.durations.Record(duration, weight)
	}
}

func (a *Account) recordMax(duration int64) {
	a.durations.RecordMax(duration)
	if a.names.current != nil {
		a.names.current.durations.RecordMax(duration)
	}
}
