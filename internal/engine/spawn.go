package engine

import (
	"context"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
)

// A Job is a queued task. It is the first field of a frame, a future or the half of a fork,
// and Run knows which. Run is called inside the guard of the runner's worker, if that has one,
// and must call [Runner.Leave] before the program's code.
type Job struct {
	Run   func(*Job, *Runner)
	Label *Label
	stamp measure.Stamp // marked if the task must start on a worker
}

// TaskOf returns the handle in a *sched.Task, which this package cannot name.
func TaskOf[T any](t *T) *Task { return goruntime.Whole[Task](t) }

// A Task is a handle on a label. The tasks of a worker share one while their label is the same.
type Task struct {
	Label *Label
	Ctx   context.Context // the label's, except in a TryJoin

	// Owner is the runner to which the rest belongs. Other handles have neither.
	Owner  goruntime.Owner
	Hold   *Hold
	Worker *Worker
	Runner *Runner
}

// Caller returns the runner that the caller is, or nil.
func (t *Task) Caller() *Runner {
	if t.Owner.SurelyCaller() || t.Owner.IsCaller() {
		return t.Runner
	}
	return Caller()
}

// A new task needs a credit of its scope, room in the deque, and now and then a stamp. A
// worker's Allowance is the number of spawns for which it has seen to all three in advance,
// so that the fast path makes one check.

// BeginSpawn counts a new task, and returns its label. If the caller may queue it on its own
// worker, it also returns that, with the guard entered. EndSpawn must follow.
func (t *Task) BeginSpawn(call string) (*Label, *Worker) {
	l, r := t.Label, t.Caller()
	if r == nil || !r.state.SameLabels() || r.Label().profile != l.profile {
		l = l.withProfile(goruntime.CurrentLabels())
	}
	if w := r.enterFor(l); w != nil && w.label.scope == l.scope {
		w.spendCredit()
		return l, w
	}
	r.Leave()
	l.scope.mustRetain(call)
	return l, r.enterFor(l)
}

// enterFor is Enter, but only where the caller's worker may queue a task of the label.
func (r *Runner) enterFor(l *Label) *Worker {
	w := r.Enter()
	if w != nil && w.class != l.class {
		r.Leave()
		return nil
	}
	return w
}

// EndSpawn queues a task that has been counted: on w, or if that is nil, for any worker.
func (j *Job) EndSpawn(w *Worker) {
	if j.Label.scope.pool.span != nil {
		j.measureSpan()
	}
	j.queue(w)
}

func (j *Job) queue(w *Worker) {
	if w == nil {
		j.Label.class.inject(j)
		return
	}
	w.revokeAllowance()
	j.stamp |= w.account.Stamp()
	if w.push(j); !w.class.restricted() { // the fast path wakes just any worker
		w.Allowance = w.account.Unstamped(min(w.credits, w.Deque.Room()))
		w.credits -= w.Allowance
	}
	w.runner.Load().Leave()
}

// Count is BeginSpawn for a task that is to be queued later, by Submit.
func (t *Task) Count(call string) *Label {
	t.Label.scope.mustRetain(call)
	return t.Label.withProfile(goruntime.CurrentLabels())
}

// Submit queues a task that has been counted.
func (j *Job) Submit() { j.EndSpawn(Caller().enterFor(j.Label)) }

// Submit queues f as a task that has been counted.
func (l *Label) Submit(f func(*Runner)) { l.job(f).Submit() }

// A closure is a job that is allocated for one call.
type closure struct {
	Job
	f func(*Runner)
}

func (l *Label) job(f func(*Runner)) *Job { return &(&closure{Job{Run: runClosure, Label: l}, f}).Job }

func runClosure(j *Job, r *Runner) {
	r.Leave()
	goruntime.Whole[closure](j).f(r)
}

func (w *Worker) push(j *Job) {
	w.revokeAllowance()
	w.Deque.Push(j)
	w.class.notify()
}

func (w *Worker) revokeAllowance() {
	w.credits += w.Allowance
	w.account.Unstamped(-w.Allowance)
	w.Allowance = 0
}

// creditBatch is how many tasks a worker may spawn for one write to its scope's count.
const creditBatch = 1 << 10

// spendCredit counts a task of the worker's scope. A task that finishes gives a credit back to
// the worker that it is on.
func (w *Worker) spendCredit() {
	if w.revokeAllowance(); w.credits == 0 {
		w.label.scope.open.Add(creditBatch)
		w.credits = creditBatch
	}
	w.credits--
}

// returnCredits lets the scope end. A worker calls it before it idles or turns to another scope.
func (w *Worker) returnCredits() (wokeGoroutine bool) {
	w.revokeAllowance()
	credits := w.credits
	w.credits = 0
	return credits > 0 && w.label.scope.release(credits)
}
