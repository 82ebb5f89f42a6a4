package stuck

import (
	"bytes"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/wait"
)

// maxTraceBytes is enough for some 200,000 tasks. The lines of any more are unknown.
const maxTraceBytes = 512 << 20

// A trace is what the report needs of one goroutine's stack.
type trace struct {
	state string // such as "chan receive"
	line  string // the innermost of the user's, as "file.go:LINE"; "" if there is none
	call  string // the function of Spindle's that the line calls, if it does, as "lock.Mutex.Lock"
}

// Traces holds the stack of every goroutine.
type Traces struct {
	byNumber map[uint64]trace
	cut      bool
}

// TakeTraces stops the world while Go prints the stacks.
func TakeTraces() Traces {
	for size := min(runtime.NumGoroutine()*2048+1<<16, maxTraceBytes); ; size = min(2*size, maxTraceBytes/2) * 2 {
		text := make([]byte, size)
		if n := runtime.Stack(text, true); n < size || size == maxTraceBytes {
			return Traces{parse(text[:n]), n == size}
		}
	}
}

func parse(text []byte) map[uint64]trace {
	traces, origins := map[uint64]trace{}, map[string]wait.Origin{}
	for block := range bytes.SplitSeq(text, []byte("\n\n")) {
		header, frames, _ := strings.Cut(string(block), "\n")
		words := strings.Fields(header)
		if len(words) < 2 {
			continue
		}
		if number, err := strconv.ParseUint(words[1], 10, 64); err == nil {
			_, state, _ := strings.Cut(header, " [")
			t := parseFrames(frames, origins)
			t.state = strings.Clone(state[:max(strings.IndexAny(state, ",]"), 0)])
			traces[number] = t
		}
	}
	return traces
}

var punctuation = strings.NewReplacer("[...]", "", "(*", "", ")", "")

func parseFrames(frames string, origins map[string]wait.Origin) trace {
	frames, _, _ = strings.Cut(frames, "\ncreated by ")
	var function, entry string
	for line := range strings.SplitSeq(frames, "\n") {
		place, isPlace := strings.CutPrefix(line, "\t")
		colon := strings.LastIndexByte(place, ':')
		if !isPlace || colon < 0 {
			function = line[:max(strings.LastIndexByte(line, '('), 0)]
			continue
		}
		origin, known := origins[function]
		if !known {
			origin = wait.OriginOf(function)
			origins[function] = origin
		}
		switch origin {
		case wait.Spindle:
			entry = function
		case wait.User:
			number, _, _ := strings.Cut(place[colon:], " ")
			return trace{line: path.Base(place[:colon]) + number, call: strings.Clone(punctuation.Replace(entry[strings.LastIndexByte(entry, '/')+1:]))}
		case wait.Standard:
			if function == "testing.(*T).Run" { // it only waits for a test, which has a goroutine of its own
				return trace{}
			}
		}
	}
	return trace{}
}

// Quiet reports whether no goroutine could be about to unlock something: each that
// is in the user's code is one of g's waiting tasks, waits for tasks to end, or is
// asleep at a lock.
func (ts Traces) Quiet(g *Graph) bool {
	waiting := map[uint64]bool{}
	for _, t := range g.tasks {
		waiting[t.Number] = t.Waiting && !t.Foreign
	}
	for number, t := range ts.byNumber {
		if t.line != "" && !waiting[number] && t.call != "sched.Main" && !awaitsRun(t.call) && !t.asleepAtLock() {
			return false
		}
	}
	return !ts.cut
}

// Asleep reports whether Go, were no timer set and no signal awaited, would end the program as deadlocked.
func (ts Traces) Asleep() bool {
	awake, inSyscall := 0, 0
	for _, t := range ts.byNumber {
		switch {
		case t.state == "syscall" && t.line == "":
			inSyscall++
		case !slices.ContainsFunc([]string{"chan ", "select", "sync.", "semacquire", "coroutine"}, func(state string) bool {
			return strings.HasPrefix(t.state, state)
		}):
			awake++
		}
	}
	return awake <= 1 && inSyscall <= 2 // whoever took the traces; the sampler, and Go's receiver of signals
}

func awaitsRun(call string) bool {
	return slices.Contains([]string{"sched.Run", "sched.Runtime.Run", "sched.Runtime.Close"}, call)
}

func (t trace) asleepAtLock() bool {
	return t.state == "chan receive" && slices.Contains([]string{"lock.Mutex.Lock", "lock.RWMutex.Lock", "lock.RWMutex.RLock"}, t.call)
}
