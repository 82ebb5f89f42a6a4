package blame

import (
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/exp/trace"

	"github.com/spindle/spindle/counters/explain"
)

const (
	spindle = "github.com/spindle/spindle/"

	deepest    = 24      // of the program's own frames in a stack
	mostStacks = 100_000 // beyond which new ones keep only their innermost frame
)

// An activity is what goes on beneath the program's innermost frame.
type activity uint8

// Where a stack shows several, the last in this list counts.
const (
	working    activity = iota
	scheduling          // inside Spindle
	signalling          // channels, wait groups and go statements
	yielding
	locking
	allocating
	accepting
	background // Go's scheduler and the collector's own goroutines
	tracing
)

// A stack is a call stack, reduced to the program's own frames.
type stack struct {
	frames   []explain.Place // innermost first; the first has the library beneath it
	task     int             // how many of them lie inside the innermost task of Spindle, or all
	library  string          // if there are no frames: the outermost function
	activity activity
}

func (s *stack) own() bool { return len(s.frames) > 0 }

// entry returns the function that the goroutine or the task runs.
func (s *stack) entry() string {
	if !s.own() {
		return s.library
	}
	return s.frames[s.task-1].Function
}

// at returns the location of one frame.
func (s *stack) at(frame int) explain.Location {
	if !s.own() {
		return explain.Location{}
	}
	const callersShown = 8
	callers := s.frames[frame+1:]
	return explain.Location{Place: &s.frames[frame], Callers: callers[:min(len(callers), callersShown)]}
}

// stacks makes equal stacks one.
type stacks struct {
	byHandle map[trace.Stack]*stack // of the current generation, which a handle keeps alive
	byText   map[string]*stack
	adopted  map[[2]*stack]*stack
	owners   map[[2]string]owner
}

func newStacks() stacks {
	return stacks{map[trace.Stack]*stack{}, map[string]*stack{}, map[[2]*stack]*stack{}, map[[2]string]owner{}}
}

func (t *stacks) of(handle trace.Stack) *stack {
	s := t.byHandle[handle]
	if s == nil {
		s = t.reduce(handle.Frames())
		t.byHandle[handle] = s
	}
	return s
}

func (t *stacks) reduce(frames iter.Seq[trace.StackFrame]) *stack {
	s := new(stack)
	var beneath string
	for f := range frames {
		who, known := t.owners[[2]string{f.Func, f.File}]
		if !known {
			who = ownerOf(f.Func, f.File)
			t.owners[[2]string{f.Func, f.File}] = who
		}
		switch {
		case who == probe:
			s.activity = tracing
		case who == program && len(s.frames) < deepest:
			place := explain.Place{Function: f.Func, File: f.File, Line: int(f.Line)}
			if !s.own() {
				place.Library = beneath
			} else if s.frames[len(s.frames)-1].Function == f.Func {
				continue // recursion
			}
			s.frames = append(s.frames, place)
		case !s.own():
			s.activity = max(s.activity, activityOf(f.Func))
			if f.Func != "runtime.goexit" && f.Func != "runtime.asyncPreempt" && !strings.Contains(f.Func, ".gowrap") {
				beneath = f.Func
			}
		case who == scheduler && s.task == 0 && !hasPrefix(f.Func, spindle+"lock", spindle+"sched.(*Local"):
			s.task = len(s.frames)
		}
	}
	if s.task == 0 {
		s.task = len(s.frames)
	}
	if !s.own() {
		s.library = beneath
	}
	return t.intern(s)
}

func (t *stacks) intern(s *stack) *stack {
	if len(t.byText) >= mostStacks && s.own() {
		s.frames, s.task = s.frames[:1], 1
	}
	text := append([]byte{byte(s.activity), byte(s.task)}, s.library...)
	for _, f := range s.frames {
		text = strconv.AppendInt(append(text, "\x00"+f.Function+"\x00"+f.Library+"\x00"...), int64(f.Line), 10)
	}
	if known := t.byText[string(text)]; known != nil {
		return known
	}
	t.byText[string(text)] = s
	return s
}

// under puts a stack of a library's goroutine under the program's line that started it.
func (t *stacks) under(origin, s *stack) *stack {
	if s.own() || origin == nil || !origin.own() || s.library == "" || strings.HasPrefix(s.library, spindle) || s.activity == scheduling || s.activity >= accepting {
		return s
	}
	adopted := t.adopted[[2]*stack{origin, s}]
	if adopted == nil {
		adopted = &stack{frames: slices.Clone(origin.frames), task: 1, activity: s.activity}
		adopted.frames[0].Library = s.library
		adopted = t.intern(adopted)
		t.adopted[[2]*stack{origin, s}] = adopted
	}
	return adopted
}

// An owner is whose code a frame is.
type owner uint8

const (
	program owner = iota
	library
	scheduler // Spindle
	probe     // what scale adds to the program
)

// ownerOf needs no build information, which a trace lacks. Go keeps a dependency in
// a directory with its version in the name, or under vendor.
func ownerOf(function, file string) owner {
	slash := strings.LastIndex(function, "/") + 1
	name, _, _ := strings.Cut(function[slash:], ".")
	pkg := function[:slash] + name
	top, _, _ := strings.Cut(pkg, "/")
	dir := path.Dir(file)
	switch {
	case strings.Contains(function, ".spindleProbe"):
		return probe
	case hasPrefix(function, spindle+"sched", spindle+"lock", spindle+"internal/", spindle+"counters") && !strings.HasSuffix(file, "_test.go"):
		return scheduler
	case function == "", !strings.HasSuffix(file, ".go"), path.Base(file) == "_testmain.go", strings.Contains(function, ".gowrap"), strings.Contains(function, ".deferwrap"):
		return library
	case strings.Contains(dir, "@v"), strings.Contains(dir, "/vendor/"), top == "vendor":
		return library
	case pkg == "main", strings.Contains(top, "."):
		return program
	case strings.HasSuffix(dir, "/src/"+pkg), strings.HasSuffix(dir, "/src/runtime"), strings.Contains(dir, "/src/internal/"), dir == pkg, dir == "runtime":
		return library // the standard one, some of whose functions lie in the runtime's files
	}
	return program
}

func activityOf(function string) activity {
	switch {
	case hasPrefix(function, "runtime.trace", "runtime.(*trace", "runtime/trace.", "runtime/pprof.", "runtime.ReadTrace", "net/http/pprof.") && !strings.HasPrefix(function, "runtime.traceback"):
		return tracing
	case hasPrefix(function, "runtime.gcBgMarkWorker", "runtime.bgsweep", "runtime.bgscavenge", "runtime.mcall", "runtime.mstart", "runtime._System", "runtime._GC"):
		return background
	case hasPrefix(function, "internal/poll.(*FD).Accept", "os/signal."):
		return accepting
	case hasPrefix(function, "runtime.mallocgc", "runtime.gcAssistAlloc", "runtime.gcWriteBarrier", "gcWriteBarrier", "runtime.wbBufFlush", "runtime.bulkBarrier", "runtime.gcStart", "runtime.GC",
		"runtime.newobject", "runtime.makeslice", "runtime.growslice"):
		return allocating
	case hasPrefix(function, "sync.(*Mutex).", "sync.(*RWMutex).", "internal/sync.(*Mutex).", "internal/poll.(*fdMutex).", "golang.org/x/sync/semaphore.",
		spindle+"lock.(*Mutex).", spindle+"lock.(*RWMutex).", spindle+"lock.(*Semaphore)."):
		return locking
	case hasPrefix(function, "runtime.Gosched"):
		return yielding
	case hasPrefix(function, "runtime.chansend", "runtime.chanrecv", "runtime.select", "runtime.newproc", "sync.(*WaitGroup).Add", "sync.(*WaitGroup).Wait", "sync.(*Cond)."):
		return signalling
	case hasPrefix(function, spindle+"sched.", spindle+"internal/", spindle+"lock."): // not par, whose frames hold the inlined bodies of loops
		return scheduling
	}
	return working
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
