package measure

import (
	"time"

	"github.com/spindle/spindle/internal/goruntime/relaxed"
)

const (
	// taskPrice is the task time that pays for timing one task.
	taskPrice = int64(40 * time.Microsecond)
	// freeTasks is how many of a worker's first tasks are timed however short.
	freeTasks = 256
	// meanRow bounds the mean length of a row of untimed tasks.
	meanRow = 2048
	// outlier is how much longer than its sample suggests a row of untimed
	// tasks must take to be read as holding one long task.
	outlier = int64(100 * time.Microsecond)
)

// A taskTimer divides a worker's Running time into stretches. A stretch is one
// timed task, or a row of untimed ones. The worker reads the clock at both
// ends of either, so sampling blurs durations but loses no time.
type taskTimer struct {
	finished relaxed.Int64 // the worker writes it; readers may see it late
	inlined  relaxed.Int64 // likewise

	// Guarded by Account.mu.
	untimed      bool
	dispatchCost float64
	dropped      int64 // how many of the finished never ran
	ahead        int64 // what finished will be, where a task has been dropped or counted early
	dispatched   int64 // finished, when dispatch costs were last booked

	// The rest is the worker's alone.
	due, tick                  int64 // the stretch ends when finished gets to due, or at the next tick
	began, baseTime, baseCount int64 // the clock, the task time and ran() at the stretch's start
	carried                    int64 // the earlier phases of the timed task
	skip                       int64 // how many tasks the next stretch may leave untimed
	sampleNested               bool  // the next task that runs in place is to be timed
	typical                    int64 // a recent duration of a short task
	inRow                      int64 // the mean duration in the latest row that held no long task
	unsettled                  row
	budget                     Budget
}

// A row is some untimed tasks that are not yet in the histogram. They wait for
// the next timed task, which stands for them.
type row struct {
	count, nanos int64
	longest      int64 // one of them is known to have taken this long
}

// ran returns how many tasks have run to their end.
func (t *taskTimer) ran() int64 {
	finished := t.finished.Load()
	if finished < t.ahead {
		finished++ // Finish has yet to count it
	}
	return finished - t.dropped
}

func (t *taskTimer) unbookedDispatch() int64 {
	if !t.untimed {
		return 0
	}
	finished := t.finished.Load()
	count := finished - t.dispatched
	t.dispatched = finished
	return int64(float64(count) * t.dispatchCost)
}

// Finish counts a finished task, and reports whether the worker must call
// EndStretch before it takes another.
func (a *Account) Finish() (due bool) {
	return a.tasks.finished.Add(1) >= a.tasks.due || Tick() != a.tasks.tick
}

// FinishEarly shows the running task as finished from now on. Finish must follow,
// before the task could wait.
func (a *Account) FinishEarly() {
	a.mu.Lock()
	a.tasks.ahead = a.tasks.finished.Load() + 1
	a.mu.Unlock()
}

// Inline counts a fork that runs as plain calls.
func (a *Account) Inline() {
	if Timing {
		a.tasks.inlined.Add(1)
	}
}

// Cancel counts work that is dropped before it has started. If that is the whole
// of the running task, Finish will not count it as finished.
func (a *Account) Cancel(wholeTask bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cancelled++
	if a.names.current != nil {
		a.names.current.Cancelled++
	}
	if wholeTask {
		a.tasks.drop()
	}
}

// Omit keeps the running task out of every count. Finish must follow, before the task could wait.
func (a *Account) Omit() {
	a.mu.Lock()
	a.tasks.drop()
	a.mu.Unlock()
}

func (t *taskTimer) drop() { t.dropped, t.ahead = t.dropped+1, t.finished.Load()+1 }

// BeginStretch records that the worker starts a task.
func (a *Account) BeginStretch(now int64) { a.begin(0, a.tasks.skip, now) }

// ResumeTask records that a task goes on, having run for ran before its wait.
func (a *Account) ResumeTask(ran, now int64) { a.begin(ran, 0, now) }

func (a *Account) begin(carried, skip, now int64) {
	t := &a.tasks
	if !Timing { // the worker still has to look around now and then
		t.due, t.tick = t.finished.Load()+meanRow, ArmTick(now)
		return
	}
	a.mu.Lock()
	a.advance(now)
	a.state = Running
	t.began, t.baseTime, t.baseCount = now, a.times.Task, t.ran()
	t.untimed, t.dispatched = skip > 0, t.finished.Load()
	a.mu.Unlock()
	t.carried, t.skip, t.due = carried, 0, t.finished.Load()+skip
	t.sampleNested = false
	if skip > 0 {
		t.tick = ArmTick(now)
	}
}

// EndStretch moves the worker from Running to Scheduling, between two tasks.
func (a *Account) EndStretch(now int64) {
	if !Timing {
		return
	}
	t := &a.tasks
	a.mu.Lock()
	ran := a.leaveRunning(now)
	count := t.ran() - t.baseCount
	if count == 0 {
		a.mu.Unlock()
		return
	}
	if t.untimed {
		a.settleUntimed(t.typical)
		t.unsettled = row{count: count, nanos: ran}
		if tick := Tick(); tick != t.tick { // the last task has run since then
			t.unsettled.longest = min(now-min(tick, t.began+LatestTick), ran)
		}
		a.mu.Unlock()
		return
	}
	duration := t.carried + ran
	mean := (t.unsettled.nanos + ran) / (t.unsettled.count + 1)
	a.settleUntimed(duration)
	a.record(duration, 1)
	a.mu.Unlock()
	t.typical = min(duration, taskPrice)
	t.skip = t.budget.Spend(mean + int64(t.dispatchCost))
}

// SuspendTask moves the worker from Running to Scheduling, because its task
// waits. It returns how long the task has run in all.
func (a *Account) SuspendTask(now int64) (ran int64) {
	if !Timing {
		return 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waits++
	if a.names.current != nil {
		a.names.current.Phases++
	}
	return a.interruptTask(now)
}

// interruptTask returns how long the running task has run. If it is one of an
// untimed row, it takes the others to have been typical.
func (a *Account) interruptTask(now int64) (ran int64) {
	t := &a.tasks
	ran = a.leaveRunning(now)
	if t.untimed {
		a.settleUntimed(t.typical)
		count := t.ran() - t.baseCount
		t.unsettled = row{count: count, nanos: min(count*t.typical, ran)}
		ran -= t.unsettled.nanos
	}
	return t.carried + ran
}

func (a *Account) leaveRunning(now int64) (ran int64) {
	a.advance(now)
	a.state = Scheduling
	ran = a.times.Task - a.tasks.baseTime
	a.tasks.budget.Earn(ran)
	return ran
}

// Settle puts every finished task into the histogram. The worker is not Running.
func (a *Account) Settle() {
	if a.tasks.unsettled.count > 0 {
		a.mu.Lock()
		a.settleUntimed(a.tasks.typical)
		a.mu.Unlock()
	}
}

// settleUntimed records the unsettled tasks as being like the sample, unless
// the time that they took together says otherwise.
func (a *Account) settleUntimed(sample int64) {
	r := a.tasks.unsettled
	if r.count == 0 {
		return
	}
	a.tasks.unsettled = row{}
	each := sample
	// Timing lengthens a tiny task, and over a whole row that would hide a long one.
	// So earlier rows are the better guide, unless the tasks may all have grown.
	if t := &a.tasks; t.inRow > 0 && (sample <= 2*t.typical || r.longest > max(outlier, 100*sample)) {
		each = min(each, t.inRow)
	}
	if longest := max(r.nanos-(r.count-1)*each, r.longest); longest > outlier {
		a.record(longest, 1)
		r.count, r.nanos = r.count-1, r.nanos-longest
	} else {
		a.tasks.inRow = max(r.nanos/r.count, 1)
	}
	if r.count > 0 && r.count*sample > r.nanos+outlier {
		sample = r.nanos / r.count
	}
	a.record(sample, r.count)
}

func (a *Account) record(duration, tasks int64) {
	a.durations.Record(duration, tasks)
	if a.names.current != nil {
		a.names.current.durations.Record(duration, tasks)
	}
}
