package wait

import "sync/atomic"

// A Handover decides who makes a parked task ready. The task's waker may come
// before the task has left its worker. Each of the two changes the state once,
// and whoever is second is told so. The zero value is a running task's.
type Handover struct {
	state     atomic.Uint32
	unblocked chan struct{} // made before the state first becomes blocked
}

const (
	running   = iota
	unparked  // the waker has been
	suspended // off its worker, until the waker comes
	blocked   // keeping its worker, until the waker comes
)

// Park is the task's step. Unless the waker has been, it calls pause, which must
// either call Block, or leave a worker that then calls Settle.
func (h *Handover) Park(pause func()) {
	if h.state.Load() != unparked {
		pause()
	}
	h.state.Store(running)
}

// Settle is the worker's step, once the task has left it. It reports whether the
// caller must make the task ready.
func (h *Handover) Settle() (ready bool) { return !h.state.CompareAndSwap(running, suspended) }

// Block waits for the waker without leaving the worker. If it has to wait, it
// calls before and after around that.
func (h *Handover) Block(before, after func()) {
	if h.unblocked == nil {
		h.unblocked = make(chan struct{}, 1)
	}
	if h.state.CompareAndSwap(running, blocked) {
		before()
		<-h.unblocked
		after()
	}
}

// Unpark is the waker's step. It reports whether the caller must make the task
// ready.
func (h *Handover) Unpark() (ready bool) {
	state := h.state.Swap(unparked)
	if state == blocked {
		h.unblocked <- struct{}{}
	}
	return state == suspended
}

// Parked reports whether the task is suspended or blocked.
func (h *Handover) Parked() bool { return h.state.Load() >= suspended }
