package sched

import (
	"reflect"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/inline"
)

// Apply queues f as a new task of t's Run. It never runs f inside the call and
// never waits for room. The task will run even if the Run has been cancelled or
// has failed; it then sees a done context.
//
// Apply panics if f is nil or the Run has ended.
func (t *Task) Apply(f func(*Task)) {
	if f == nil {
		panic(errNilFunction("Apply"))
	}
	Apply(t, callClosure, f)
}

func callClosure(t *Task, f func(*Task)) { f(t) }

// Apply queues f(arg) as a new task of t's Run, as [Task.Apply] does. Where f is
// a plain function, the task needs no allocation of its own.
func Apply[A any](t *Task, f func(*Task, A), arg A) {
	// The conditions are nested because Go makes better code of that than of &&.
	inline.Do(func() {
		if t != nil && f != nil {
			if h := &t.handle; h.Owner.SurelyCaller() || h.Owner.IsCaller() {
				if w, hold := h.Worker, h.Hold; hold.TryEnter() {
					if pool, ok := w.Stores.Frames.(*frames[A]); ok {
						if pool.free != nil && w.Allowance > 0 && h.Runner.SameLabels() {
							w.Allowance--
							w.Deque.PushInRoom(pool.fill(h.Label, f, arg))
							h.Runner.Release()
							hold.Leave()
							w.Idle.Notify()
							return
						}
					}
				}
			}
		}
		applySlowly(t, f, arg)
	})
}

// applySlowly also serves a handle that was captured or derived, or whose task has left its worker.
//
//go:noinline
func applySlowly[A any](t *Task, f func(*Task, A), arg A) {
	if f == nil {
		panic(errNilFunction("Apply"))
	}
	label, w := t.check().BeginSpawn("Apply")
	if w == nil {
		(&frame[A]{Job: engine.Job{Run: runLoneFrame[A], Label: label}, f: f, arg: arg}).EndSpawn(nil)
		return
	}
	pool := storeOf(w, &w.Stores.Frames, newFrames[A])
	if pool.free == nil {
		pool.grow(w.Deque.Len())
	}
	pool.fill(label, f, arg).EndSpawn(w)
}

// A frame is a job with its function and argument.
type frame[A any] struct {
	engine.Job
	next *frame[A] // while it is free
	f    func(*Task, A)
	arg  A
}

// runLoneFrame leaves the frame to the collector, empty, since its slab may live on.
func runLoneFrame[A any](j *engine.Job, r *engine.Runner) {
	fr, t := goruntime.Whole[frame[A]](j), taskOf(r.Task)
	f, arg := fr.f, fr.arg
	*fr = frame[A]{}
	r.Leave()
	f(t, arg)
}

const (
	slabBytes  = 2 << 10 // frames are allocated this much at a time
	maxFree    = 1 << 13 // a worker keeps no more frames of each type
	freeAsleep = 1 << 8  // and no more than this while it sleeps
)

// frames holds one worker's free frames of one type.
type frames[A any] struct {
	free *frame[A]
	made int // since the latest Trim
	run  func(*engine.Job, *engine.Runner)
}

// Go would inline nothing into the literal of an inlined copy.
//
//go:noinline
func newFrames[A any](home *engine.Worker) *frames[A] {
	p := new(frames[A])
	// The frame is freed first, so that the task's first child can use it again. A stolen one is
	// left to the collector: it shares cache lines with frames that its home worker is using.
	p.run = func(j *engine.Job, r *engine.Runner) {
		if r.Worker != home {
			runLoneFrame[A](j, r)
			return
		}
		fr := goruntime.Whole[frame[A]](j)
		f, arg := fr.f, fr.arg
		var none A
		fr.Label, fr.f, fr.arg, fr.next, p.free = nil, nil, none, p.free, fr
		r.Release()
		r.Hold.Leave()
		f(taskOf(r.Task), arg)
	}
	return p
}

// fill takes a frame, of which one must be free.
func (p *frames[A]) fill(label *engine.Label, f func(*Task, A), arg A) *engine.Job {
	fr := p.free
	p.free, fr.Label, fr.f, fr.arg = fr.next, label, f, arg
	return &fr.Job
}

// grow adds a slab to an empty pool. Only the queued frames can still come back to it.
func (p *frames[A]) grow(queued int64) {
	run := p.run
	if queued >= maxFree {
		run = runLoneFrame[A]
	}
	slab := make([]frame[A], max(slabBytes/reflect.TypeFor[frame[A]]().Size(), 1))
	for i := len(slab) - 1; i >= 0; i-- {
		slab[i].Run, slab[i].next, p.free = run, p.free, &slab[i]
	}
	p.made += len(slab)
}

// Trim is part of [engine.Store].
func (p *frames[A]) Trim() {
	if p.made > freeAsleep {
		p.free, p.made = nil, 0
	}
}

// storeOf returns w's store of type S, which it creates if need be, and keeps it in latest.
func storeOf[S engine.Store](w *engine.Worker, latest *engine.Store, create func(*engine.Worker) S) S {
	if found, ok := (*latest).(S); ok {
		return found
	}
	for _, s := range w.Stores.All {
		if found, ok := s.(S); ok {
			*latest = found
			return found
		}
	}
	created := create(w)
	*latest, w.Stores.All = created, append(w.Stores.All, created)
	return created
}
