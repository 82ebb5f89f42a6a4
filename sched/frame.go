package sched

import "reflect"

// A job is a queued task, as the deques see it.
type job struct {
	frame interface{ call(*worker) } // the frame that holds this job
	label *label
}

// A frame is a job with its function and argument.
type frame[A any] struct {
	job
	f    func(*Task, A)
	arg  A
	home *frames[A]
	next *frame[A] // while free
}

// call frees the frame and then runs the task, whose first child can so use it
// again. A stolen frame is left to the collector instead: it shares cache lines
// with frames that its home worker is using.
func (fr *frame[A]) call(w *worker) {
	f, arg := fr.f, fr.arg
	var none A
	fr.label, fr.f, fr.arg = nil, nil, none
	if home := fr.home; home.worker == w {
		fr.next, home.free = home.free, fr
	}
	f(w.task, arg)
}

const (
	slabBytes = 2 << 10 // frames are allocated this much at a time
	slabsKept = 8       // a sleeping worker keeps no more of each type
)

// frames holds one worker's free frames of one type.
type frames[A any] struct {
	worker *worker
	free   *frame[A]
	slabs  int // allocated since the last trim
}

// A framePool is a frames of any type.
type framePool interface{ trim() }

// newJob returns a job that calls f(arg).
func newJob[A any](w *worker, l *label, f func(*Task, A), arg A) *job {
	return prepareFrames[A](w).fill(l, f, arg)
}

// prepareFrames makes w's frames of type A its latest, with one free, and makes
// room for it in the queue.
func prepareFrames[A any](w *worker) *frames[A] {
	pool, ok := w.latestFrames.(*frames[A])
	for i := 0; !ok; i++ {
		if i == len(w.framePools) {
			w.framePools = append(w.framePools, &frames[A]{worker: w})
		}
		w.latestFrames = w.framePools[i]
		pool, ok = w.latestFrames.(*frames[A])
	}
	if pool.free == nil {
		pool.grow()
	}
	w.deque.MakeRoom()
	return pool
}

// fill takes a frame, of which one must be free.
func (p *frames[A]) fill(l *label, f func(*Task, A), arg A) *job {
	fr := p.free
	p.free = fr.next
	fr.label, fr.f, fr.arg, fr.next = l, f, arg, nil
	return &fr.job
}

func (p *frames[A]) grow() {
	slab := make([]frame[A], max(slabBytes/reflect.TypeFor[frame[A]]().Size(), 1))
	for i := len(slab) - 1; i >= 0; i-- {
		fr := &slab[i]
		fr.frame, fr.home, fr.next = fr, p, p.free
		p.free = fr
	}
	p.slabs++
}

// trim gives back what a burst of tasks has left.
func (p *frames[A]) trim() {
	if p.slabs > slabsKept {
		p.free, p.slabs = nil, 0
	}
}
