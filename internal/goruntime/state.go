package goruntime

import (
	"bytes"
	"runtime"
	"runtime/metrics"
	"slices"
)

// A State is what a goroutine is doing.
type State uint8

// The states of a goroutine.
const (
	Running       State = iota // or doing the runtime's work on its thread
	Preempted                  // ready to go on computing
	InCoroutine                // it waits for an iterator of iter.Pull, which may be computing
	InSyscall                  // or in C; it has a thread, and may or may not be computing
	Woken                      // it was parked, and has yet to get a processor
	Parked                     // on a channel, a timer, the network, or anything unknown
	ParkedAtMutex              // of package sync
)

// A Goroutine is a handle for other goroutines. It means nothing once that has ended.
type Goroutine struct {
	g      uintptr // 0 if it cannot be read; Go never moves or frees one
	number uint64
}

// Number returns the goroutine's number in stack traces.
func (g Goroutine) Number() uint64 { return g.number }

// Visible reports whether a [Survey] can tell its state without stopping the world.
func (g Goroutine) Visible() bool { return g.g != 0 }

// A Survey tells the states of goroutines at about one moment. For those that are not
// visible, its first answer stops the world for a trace of every goroutine.
type Survey struct{ traced map[uint64]State }

// State returns the state of a goroutine.
func (s *Survey) State(g Goroutine) State {
	if g.Visible() {
		return stateOf(g.g)
	}
	if s.traced == nil {
		s.traced = statesByTrace()
	}
	return s.traced[g.number]
}

// Barrier returns once everything that the goroutine wrote before the call can be read.
// If that is running, it must stop the world.
func (g Goroutine) Barrier() {
	if g.Visible() && stateOf(g.g) == Running { // a build that has only traces has only atomics, too
		runtime.Stack(make([]byte, 1), true)
	}
}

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
		case is("coroutine"):
			states[numberIn(line)] = InCoroutine
		case is("sync.Mutex"), is("sync.RWMutex"):
			states[numberIn(line)] = ParkedAtMutex
		case !slices.ContainsFunc([]string{"running", "runnable", "preempted", "GC ", "garbage collection"}, is):
			states[numberIn(line)] = Parked
		}
	}
	return states
}

// Computing returns about how many goroutines but the caller run Go code, or are ready to.
func Computing() int {
	return int(readMetric("/sched/goroutines/running:goroutines")+readMetric("/sched/goroutines/runnable:goroutines")) - 1
}

// Collections returns how many garbage collections have ended.
func Collections() uint64 { return readMetric("/gc/cycles/total:gc-cycles") }

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
