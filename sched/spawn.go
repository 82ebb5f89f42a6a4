package sched

import (
	"github.com/spindle/spindle/internal/measure/clock"
)

// A new task needs a credit of its scope, room in the queue, and now and then a
// stamp. A worker's allowance is the number of spawns for which it has seen to all
// three in advance, so that the fast path makes one check.

// spawn counts and queues a task of the worker's scope.
func (w *worker) spawn(j *job) {
	if w.allowance > 0 {
		w.allowance--
		w.deque.PushInRoom(j)
		w.rt.idle.Notify()
		return
	}
	w.spendCredit()
	w.spawnCounted(j)
}

// spawnCounted queues a new task that has been counted, and renews the allowance.
func (w *worker) spawnCounted(j *job) {
	w.revokeAllowance()
	j.stamp = w.account.Stamp()
	if w.push(j); w.class.restricted() {
		return // the fast path wakes just any worker
	}
	w.allowance = w.account.Unstamped(min(w.credits, w.deque.Room()))
	w.credits -= w.allowance
}

func (w *worker) revokeAllowance() {
	w.credits += w.allowance
	w.account.Unstamped(-w.allowance)
	w.allowance = 0
}

// push queues a task that has been counted and stamped.
func (w *worker) push(j *job) {
	w.revokeAllowance()
	w.deque.Push(j)
	w.class.notify()
}

// dequeued is called before a task starts.
func (w *worker) dequeued(j *job) {
	if j.stamp != 0 {
		w.recordWait(j)
	}
}

func (w *worker) recordWait(j *job) { w.account.Dequeue(&j.stamp, clock.Now()) }
