//go:build amd64 && !race && !purego

package models

import (
	"github.com/spindle/spindle/internal/engine/handoff"
	"github.com/spindle/spindle/internal/testing/explore"
)

var handoffModels = []model{
	{"handoff/stopped", all, takeModel(2, 2, (*guardedWorker).holderIsOffCPU)},
	{"handoff/barrier", all, takeModel(2, 2, func(*guardedWorker) bool { explore.Barrier(); return true })},
	{"handoff/blocked holder", all, blockedHolderModel},
}

// A guardedWorker is the real Guard, around words that stand for a worker. The holder does nothing
// that is a barrier but to stop, so its stores, of inside too, can stay in its buffer until then.
type guardedWorker struct {
	guard  handoff.Guard
	uses   explore.RelaxedInt64
	queued explore.RelaxedPointer[func()]
	offCPU explore.Bool // the holder
	taken  explore.Bool
}

func (w *guardedWorker) holderIsOffCPU() bool { return w.offCPU.Load() }

func (w *guardedWorker) mayStop() {
	if explore.Choose(2) == 1 {
		w.offCPU.Store(true)
		w.offCPU.Store(false)
	}
}

// use reports whether the holder still had the worker.
func (w *guardedWorker) use(f func()) bool {
	if !w.guard.Enter() {
		return false
	}
	w.mayStop()
	f()
	explore.Assert(!w.taken.Load(), "the monitor has no worker that its holder is using")
	w.guard.Leave()
	return true
}

func (w *guardedWorker) take(stopped func() bool) bool {
	if !w.guard.Take(stopped) {
		return false
	}
	w.taken.Store(true)
	return true
}

// takeModel races a holder that goes in and out with a monitor that tries to take the worker.
func takeModel(rounds, looks int, stopped func(*guardedWorker) bool) func() {
	return func() {
		w := new(guardedWorker)
		var used, seen int64
		lost := false
		explore.Go("holder", func() {
			for range rounds {
				if lost = !w.use(func() { used++; w.uses.Store(used) }); lost {
					return
				}
				w.mayStop()
			}
		})
		explore.Go("monitor", func() {
			for range looks {
				if w.take(func() bool { return stopped(w) }) {
					seen = w.uses.Load()
					return
				}
			}
		})
		explore.Join()
		taken := w.taken.Load()
		explore.Assert(taken || !lost, "a worker that its holder has lost is the monitor's")
		explore.Assert(!taken || seen == used, "the next holder sees all that the last one wrote")
	}
}

// blockedHolderModel has a task queue another and block until that has run. The monitor looks once
// at any time, and once when the task has blocked. If the worker is still held then, that is a deadlock.
func blockedHolderModel() {
	w := new(guardedWorker)
	blocked, ran := make(chan struct{}), make(chan struct{})
	child := func() { close(explore.Closing(ran)) }
	explore.Go("holder", func() {
		if !w.use(func() { w.queued.Store(&child) }) {
			explore.Go("child of a detached task", child)
		}
		w.offCPU.Store(true)
		close(explore.Closing(blocked))
		<-explore.Receiving(ran)
		w.offCPU.Store(false)
		explore.Assert(!w.guard.Enter(), "a task learns that it has been detached")
	})
	if !w.take(w.holderIsOffCPU) {
		if <-explore.Receiving(blocked); !w.take(w.holderIsOffCPU) {
			return
		}
	}
	if job := w.queued.Load(); job != nil {
		explore.Go("next holder", *job)
	}
}
