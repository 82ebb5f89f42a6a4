package sched

import (
	"reflect"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
)

// A job is a queued task, as the deques see it. It is the first field of a frame,
// a future or the half of a fork, and run knows which.
type job struct {
	run   func(*job, *worker)
	from  *Task // a handle with the task's label
	stamp measure.Stamp
}

// A frame is a job with its function and argument.
type frame[A any] struct {
	job
	f   func(*Task, A)
	arg A
}

const (
	slabBytes  = 2 << 10 // frames are allocated this much at a time
	maxFree    = 1 << 13 // a worker keeps no more frames of each type
	freeAsleep = 1 << 8  // and no more than this while it sleeps
)

// frames holds one worker's free frames of one type.
type frames[A any] struct {
	free []*frame[A]
	run  func(*job, *worker)
}

// Go would inline nothing into the literal of an inlined copy.
//
//go:noinline
func newFrames[A any](home *worker) *frames[A] {
	p := new(frames[A])
	// The frame is freed first, so that the task's first child can use it again. A
	// stolen one is left to the collector: it shares cache lines with frames that
	// its home worker is using.
	p.run = func(j *job, w *worker) {
		fr := goruntime.Whole[frame[A]](j)
		f, arg := fr.f, fr.arg
		var none A
		fr.from, fr.f, fr.arg = nil, nil, none
		if w == home && len(p.free) < cap(p.free) { // a thief must not even read p.free
			n := len(p.free)
			p.free = p.free[:n+1]
			p.free[n] = fr
		}
		f(w.task, arg)
	}
	return p
}

// newJob returns a job that calls f(arg).
func newJob[A any](w *worker, from *Task, f func(*Task, A), arg A) *job {
	pool, ok := w.latestFrames.(*frames[A])
	if !ok {
		pool = storeOf(w, newFrames[A])
		w.latestFrames = pool
	}
	if len(pool.free) == 0 {
		pool.grow()
	}
	return pool.fill(from, f, arg)
}

// fill takes a frame, of which one must be free.
func (p *frames[A]) fill(from *Task, f func(*Task, A), arg A) *job {
	last := len(p.free) - 1
	fr := p.free[last]
	p.free = p.free[:last]
	fr.from, fr.f, fr.arg = from, f, arg
	return &fr.job
}

// grow adds a slab to an empty pool, and room to take it back.
func (p *frames[A]) grow() {
	slab := make([]frame[A], max(slabBytes/reflect.TypeFor[frame[A]]().Size(), 1))
	if room := cap(p.free); room < maxFree {
		p.free = make([]*frame[A], 0, min(max(2*room, len(slab)), maxFree))
	}
	for i := len(slab) - 1; i >= 0; i-- {
		slab[i].run = p.run
		p.free = append(p.free, &slab[i])
	}
}

func (p *frames[A]) trim() {
	if cap(p.free) > freeAsleep {
		p.free = nil
	}
}

// A store is what a worker keeps for the tasks of one type.
type store interface {
	trim() // gives back what a burst of tasks has left
}

// storeOf returns w's store of type S, which it creates if need be.
func storeOf[S store](w *worker, create func(*worker) S) S {
	for _, s := range w.stores {
		if found, ok := s.(S); ok {
			return found
		}
	}
	created := create(w)
	w.stores = append(w.stores, created)
	return created
}
