package goruntime

import (
	"bytes"
	"runtime"
	"slices"
	"sync/atomic"
)

// The values of g's status, which debuggers rely on too.
const (
	statusRunning = 2
	statusSyscall = 3
	statusWaiting = 4
	statusScanned = 0x1000 // a flag
)

// A Watched is a handle on a goroutine. It means nothing once that has ended.
type Watched struct {
	status *atomic.Uint32  // nil if g cannot be read
	thread *atomic.Uintptr // zero while it has none
	number uint64          // in stack traces
}

// Number returns the goroutine's number in stack traces.
func (w Watched) Number() uint64 { return w.number }

// Cheap reports whether a [Survey] can tell its state without stopping the world.
func (w Watched) Cheap() bool { return w.status != nil }

// A State is what a goroutine is doing.
type State uint8

// The states of a goroutine.
const (
	Working   State = iota // running, or ready to
	Waiting                // on a channel, a lock, a timer or the network
	InSyscall              // or in C; it has a thread, and may or may not be computing
)

// A Survey tells the states of goroutines at about one moment. Where g cannot be
// read, its first answer stops the world for a trace of every goroutine.
type Survey struct{ traced map[uint64]State }

// State returns the state of a goroutine.
func (s *Survey) State(w Watched) State {
	if w.status == nil {
		if s.traced == nil {
			s.traced = statesByTrace()
		}
		return s.traced[w.number]
	}
	switch status := w.loadStatus(); {
	case status == statusSyscall:
		return InSyscall
	// Go also calls a goroutine waiting while it does the collector's work or stops the
	// world, but then it keeps its thread. The status is read again in case it has moved on.
	case status == statusWaiting && w.thread.Load() == 0 && w.loadStatus() == statusWaiting:
		return Waiting
	}
	return Working
}

func (w Watched) loadStatus() uint32 { return w.status.Load() &^ statusScanned }

func statesByTrace() map[uint64]State {
	traces := make([]byte, runtime.NumGoroutine()<<10)
	for runtime.Stack(traces, true) == len(traces) {
		traces = make([]byte, 4*len(traces))
	}
	states := map[uint64]State{}
	for line := range bytes.Lines(traces) {
		_, state, found := bytes.Cut(line, []byte(" ["))
		is := func(prefix string) bool { return bytes.HasPrefix(state, []byte(prefix)) }
		switch {
		case !found || !bytes.HasPrefix(line, []byte("goroutine ")):
		case is("syscall"):
			states[numberIn(line)] = InSyscall
		case !slices.ContainsFunc([]string{"running", "runnable", "preempted", "GC ", "garbage collection"}, is):
			states[numberIn(line)] = Waiting
		}
	}
	return states
}
