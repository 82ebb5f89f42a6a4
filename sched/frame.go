package sched

import "reflect"

// A job is a queued task, as the deques see it.
type job struct {
	frame interface{ call(*worker) } // the frame that holds this job
	scope *scope
}

// A frame is a job with its function and argument.
type frame[A any] struct {
	job
	f    func(*Task, A)
	arg  A
	home *frames[A]
}

// call frees the frame and then runs the task, whose first child can so use it
// again. A stolen frame is left to the collector instead: it shares cache lines
// with frames that its home worker is using.
func (fr *frame[A]) call(w *worker) {
	f, arg := fr.f, fr.arg
	var none A
	fr.scope, fr.f, fr.arg = nil, nil, none
	if home := fr.home; home.worker == w && len(home.free) < home.limit {
		home.free = append(home.free, fr)
	}
	f(w.task, arg)
}

// Sizes in bytes.
const (
	slabSize   = 2 << 10   // frames are allocated this much at a time
	framesKept = 256 << 10 // a busy worker keeps this much of each type
)

// frames holds one worker's free frames of one type.
type frames[A any] struct {
	worker  *worker
	free    []*frame[A]
	perSlab int
	limit   int
}

// A framePool is a frames of any type.
type framePool interface{ trim() }

// newJob returns a job that calls f(arg).
func newJob[A any](w *worker, s *scope, f func(*Task, A), arg A) *job {
	return prepareFrames[A](w).fill(s, f, arg)
}

// prepareFrames makes w's frames of type A its latest, with one free, and makes
// room for it in the queue.
func prepareFrames[A any](w *worker) *frames[A] {
	pool, ok := w.latestFrames.(*frames[A])
	for i := 0; !ok; i++ {
		if i == len(w.framePools) {
			size := int(reflect.TypeFor[frame[A]]().Size())
			w.framePools = append(w.framePools, &frames[A]{worker: w, perSlab: max(slabSize/size, 1), limit: max(framesKept/size, 1)})
		}
		w.latestFrames = w.framePools[i]
		pool, ok = w.latestFrames.(*frames[A])
	}
	if len(pool.free) == 0 {
		pool.grow()
	}
	w.deque.MakeRoom()
	return pool
}

// fill takes a frame, of which one must be free.
func (p *frames[A]) fill(s *scope, f func(*Task, A), arg A) *job {
	last := len(p.free) - 1
	fr := p.free[last]
	p.free = p.free[:last]
	fr.scope, fr.f, fr.arg = s, f, arg
	return &fr.job
}

func (p *frames[A]) grow() {
	slab := make([]frame[A], p.perSlab)
	for i := range slab {
		fr := &slab[i]
		fr.frame, fr.home = fr, p
		p.free = append(p.free, fr)
	}
}

// trim gives back what a burst of tasks has left.
func (p *frames[A]) trim() {
	if cap(p.free) > 8*p.perSlab {
		p.free = nil
	}
}
