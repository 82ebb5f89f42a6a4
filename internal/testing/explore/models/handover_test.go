//go:build amd64 && !race && !purego

package models

import (
	"context"

	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/testing/explore"
	"github.com/spindle/spindle/internal/wait"
)

// A kind is a way in which a caller waits.
type kind int

const (
	goroutine kind = iota
	suspending
	blocking // a task that is bound to its thread
	spinning // a suspending task that first spins for a lock
)

// A task is sched's runner without the fiber: the real Handover, with a thread
// for the worker that it leaves, and a channel for the queue of ready tasks.
type task struct {
	kind     kind
	handover wait.Handover
	ready    chan struct{}
	away     bool // it has left its worker, and nobody has made it ready
	onPark   func()
	note     wait.Note
}

// newTask returns nil for a goroutine.
func newTask(k kind) wait.Task {
	if k == goroutine {
		return nil
	}
	return &task{kind: k, ready: make(chan struct{}, 1)}
}

func (t *task) Park(wait.Lock) {
	if t.onPark != nil {
		t.onPark()
	}
	t.handover.Park(func() {
		if t.kind == blocking {
			t.handover.Block(func() {}, func() {})
			return
		}
		t.away = true
		explore.Go("worker", func() {
			if t.handover.Settle() {
				t.makeReady()
			}
		})
		<-explore.Receiving(t.ready)
	})
}

func (t *task) Unpark() {
	if t.handover.Unpark() {
		t.makeReady()
	}
}

func (t *task) makeReady() {
	explore.Assert(t.away, "a task is made ready once, after it has left its worker")
	t.away = false
	explore.Sending(t.ready) <- struct{}{}
}

func (t *task) Parked() bool                       { return t.handover.Parked() }
func (t *task) BeginSpin(*measure.Row, int64) bool { return t.kind == spinning }
func (t *task) Note() *wait.Note                   { return &t.note }
func (t *task) EndSpin(int64)                      {}
func (t *task) WorkerID() reading.WorkerID         { return reading.External }

var handoverModels = []model{
	{"handover/suspend", all, twoWaits(suspending)},
	{"handover/block", all, twoWaits(blocking)},
	{"handover/signal", all, signalModel(suspending, goroutine)},
	{"handover/cancel task", all, cancelModel(suspending)},
	{"handover/cancel goroutine", all, cancelModel(goroutine)},
	{"handover/cancel one of two", 2, cancelModel(suspending, blocking)},
}

// twoWaits has a task wait for two wakers, who come in either order.
func twoWaits(k kind) func() {
	return func() {
		caller := newTask(k)
		waiters := [2]*wait.Waiter[explore.Bool]{}
		for i := range waiters {
			w := wait.NewWaiter[explore.Bool](caller)
			waiters[i] = w
			explore.Go("waker", func() {
				w.Value.Store(true)
				w.Wake()
			})
		}
		for _, w := range waiters {
			w.Park(nil)
			explore.Assert(w.Value.Load(), "Park returns only after its Wake")
			explore.Assert(!caller.Parked(), "a task that runs is not parked")
		}
	}
}

func awaitSignal(s *wait.Signal, caller wait.Task) {
	err := s.Wait(context.Background(), caller)
	explore.Assert(err == nil && s.IsSet(), "Wait returns only once the signal is set")
}

func signalModel(waiters ...kind) func() {
	return func() {
		s := new(wait.Signal)
		for _, k := range waiters {
			explore.Go("waiter", func() { awaitSignal(s, newTask(k)) })
		}
		s.Set()
	}
}

// cancelModel races Set with the end of the first waiter's context. That waiter
// then waits again, which shows up a wake-up that was left over.
func cancelModel(first kind, others ...kind) func() {
	return func() {
		s, caller := new(wait.Signal), newTask(first)
		ctx, cancel := explore.WithCancel()
		explore.Go("canceller", cancel)
		explore.Go("setter", func() { s.Set() })
		for _, k := range others {
			explore.Go("waiter", func() { awaitSignal(s, newTask(k)) })
		}
		if s.Wait(ctx, caller) == nil {
			explore.Assert(s.IsSet(), "Wait returns only once the signal is set")
		}
		w := wait.NewWaiter[explore.Bool](caller)
		explore.Go("waker", func() {
			w.Value.Store(true)
			w.Wake()
		})
		w.Park(nil)
		explore.Assert(w.Value.Load(), "Park returns only after its Wake")
	}
}
