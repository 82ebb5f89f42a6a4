package goroutine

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
	status *atomic.Uint32 // nil if g cannot be read
	number uint64         // else, its number in stack traces
}

// A Survey tells which goroutines are blocked at about one moment. Where g cannot
// be read, its first answer stops the world for a trace of every goroutine.
type Survey struct{ traced map[uint64]bool }

// Blocked reports whether a goroutine waits, or is in a system call or in C.
func (s *Survey) Blocked(w Watched) bool {
	if w.status != nil {
		status := w.status.Load() &^ statusScanned
		return status == statusWaiting || status == statusSyscall
	}
	if s.traced == nil {
		s.traced = blockedByTrace()
	}
	return s.traced[w.number]
}

func blockedByTrace() map[uint64]bool {
	traces := make([]byte, runtime.NumGoroutine()<<10)
	for runtime.Stack(traces, true) == len(traces) {
		traces = make([]byte, 4*len(traces))
	}
	working := []string{"running", "runnable", "preempted", "GC ", "garbage collection"}
	blocked := map[uint64]bool{}
	for line := range bytes.Lines(traces) {
		if _, state, found := bytes.Cut(line, []byte(" [")); found && bytes.HasPrefix(line, []byte("goroutine ")) {
			blocked[numberIn(line)] = !slices.ContainsFunc(working, func(w string) bool { return bytes.HasPrefix(state, []byte(w)) })
		}
	}
	return blocked
}
