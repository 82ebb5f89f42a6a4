package blame

import (
	"bytes"
	"fmt"
	"runtime/trace"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	events "golang.org/x/exp/trace"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters/explain"
)

const ms = 1e-3

// A script plays made-up events on two CPUs. Goroutine 1 runs main.
type script struct {
	require.TestingT
	*sweep
	clock events.Time
	state map[events.GoID]events.GoState
}

func newScript(t require.TestingT) *script {
	s := &script{TestingT: t, sweep: newSweep(Options{}), clock: 1, state: map[events.GoID]events.GoState{}}
	play(s, events.EventMetric, events.NoGoroutine, "", events.Metric{Name: "/sched/gomaxprocs:threads", Value: events.Uint64Value(2)})
	s.change(events.NoGoroutine, 1, events.GoRunning, "", "main.main:1 runtime.main", "")
	return s
}

// stackOf takes frames from the innermost, as FUNCTION:LINE if they are the program's own.
func stackOf(frames string) events.Stack {
	var all []events.StackFrame
	for word := range strings.FieldsSeq(frames) {
		function, number, own := strings.Cut(word, ":")
		line, _ := strconv.ParseUint(number, 10, 64)
		frame := events.StackFrame{PC: uint64(len(all) + 1), Func: function, File: "/go/src/runtime/x.go", Line: line}
		if own {
			frame.File = "/home/app/main.go"
		}
		all = append(all, frame)
	}
	if all == nil {
		return events.NoStack
	}
	return events.MakeStack(all)
}

func play[T events.EventDetails](s *script, kind events.EventKind, by events.GoID, frames string, details T) {
	event, err := events.MakeEvent(events.EventConfig[T]{Time: s.clock, Kind: kind, Goroutine: by, Stack: stackOf(frames), Details: details})
	require.NoError(s, err)
	s.apply(&event)
}

func (s *script) change(by, id events.GoID, to events.GoState, reason, own, actors string) {
	change := events.MakeGoStateTransition(id, s.state[id], to)
	change.Reason, change.Stack, s.state[id] = reason, stackOf(own), to
	play(s, events.EventStateTransition, by, actors, change)
}

func (s *script) start(id events.GoID, function, at string) {
	s.state[id] = events.GoNotExist
	// A made-up event has room for one stack, and a real one has the new goroutine's too.
	s.all[id] = &goroutine{class: s.classOf(function)}
	s.all[id].class.goroutines++
	s.count[waiting]++
	s.change(1, id, events.GoRunnable, "", at, at)
	s.change(events.NoGoroutine, id, events.GoRunning, "", "", "")
}

func (s *script) block(id events.GoID, reason, at string) {
	s.change(id, id, events.GoWaiting, reason, at, at)
}
func (s *script) end(id events.GoID) { s.change(id, id, events.GoNotExist, "", "", "") }

func (s *script) wake(by, id events.GoID, at string) {
	s.change(by, id, events.GoRunnable, "", "", at)
	s.change(events.NoGoroutine, id, events.GoRunning, "", "", "")
}

type at map[events.GoID]string

// pass lets time go by, with a sample of each running goroutine in each millisecond.
func (s *script) pass(millis int, running at) {
	for range millis {
		s.clock += 1e6
		s.advance(s.clock)
		for id, frames := range running {
			play(s, events.EventStackSample, id, frames, events.StackSample{})
		}
	}
}

func (s *script) twoWorkers(first, second string) {
	s.start(2, first, "main.main:5")
	s.start(3, second, "main.main:5")
	s.block(1, "sync", "sync.(*WaitGroup).Wait main.main:6 runtime.main")
}

// profile checks that all the time is accounted for.
func (s *script) profile() *explain.Profile {
	p := s.process()
	total := s.runningTime
	for _, e := range p.Profile.Idle {
		require.Positive(s, e.Time)
		total += e.Time
	}
	require.InDelta(s, 2*p.Wall, total, 1e-6)
	return p.Profile
}

func requireEntry(t *testing.T, e explain.Entry, kind explain.Kind, place string, time float64) {
	t.Helper()
	require.Equal(t, fmt.Sprint(kind, " ", place), fmt.Sprint(e.Kind, " ", e.Place))
	require.InDelta(t, time, e.Time, ms/10)
}

func TestASerialPhaseIsNamedAndNotTheHelperThatItShares(t *testing.T) {
	s := newScript(t)
	s.start(9, "main.tick:70", "main.main:2")
	for range 4 { // a ticker sleeps all the while
		s.block(9, "sleep", "time.Sleep main.tick:71")
		s.pass(10, at{1: "main.hash:50 main.load:20 main.main:3 runtime.main"})
		s.wake(events.NoGoroutine, 9, "")
	}
	s.block(9, "sleep", "time.Sleep main.tick:71")
	s.twoWorkers("main.work:30", "main.work:30")
	s.pass(100, at{2: "main.hash:50 main.work:31", 3: "main.hash:50 main.work:31"})
	idle := s.profile().Idle
	require.Len(t, idle, 1)
	requireEntry(t, idle[0], explain.Serial, "main.load (main.go:20)", 40*ms)
	require.Equal(t, "main.main", idle[0].Callers[0].Function)
}

func TestAStraggler(t *testing.T) {
	s := newScript(t)
	s.twoWorkers("main.work:30", "main.work:30")
	s.pass(10, at{2: "main.work:31", 3: "main.work:31"})
	s.end(2)
	s.pass(50, at{3: "main.work:32"})
	idle := s.profile().Idle[0]
	requireEntry(t, idle, explain.LongTask, "main.work (main.go:32)", 50*ms)
	require.Equal(t, explain.Related{Role: explain.Starts, Place: explain.Place{Function: "main.main", File: "/home/app/main.go", Line: 5}}, idle.Related[0])
}

func TestALockIsChargedToItsLongHolder(t *testing.T) {
	s := newScript(t)
	s.twoWorkers("main.rebuild:30", "main.look:40")
	for range 5 {
		s.block(3, "sync", "sync.(*Mutex).Lock log.Printf main.look:41")
		s.pass(9, at{2: "main.rebuild:32"})
		s.wake(2, 3, "sync.(*Mutex).Unlock main.rebuild:33")
		s.block(2, "sync", "sync.(*Mutex).Lock main.rebuild:31")
		s.pass(1, at{3: "log.Printf main.look:41"})
		s.wake(3, 2, "sync.(*Mutex).Unlock log.Printf main.look:41")
	}
	var time float64
	for _, e := range s.profile().Idle {
		require.Equal(t, explain.LockWait, e.Kind)
		time += e.Time
	}
	require.InDelta(t, 50*ms, time, ms/10)
	idle := s.profile().Idle[0]
	require.Equal(t, "main.rebuild (main.go:33)", idle.Place.String())
	require.Contains(t, idle.Related, explain.Related{Role: explain.Waits, Place: explain.Place{Function: "main.look", File: "/home/app/main.go", Line: 41, Library: "log.Printf"}})
}

func TestASlowStage(t *testing.T) {
	s := newScript(t)
	s.twoWorkers("main.read:30", "main.pack:40")
	for range 10 {
		s.block(2, "chan send", "runtime.chansend1 main.read:31")
		s.pass(5, at{3: "flate.Write main.compress:50 main.pack:42"})
		s.wake(3, 2, "runtime.chanrecv2 main.pack:41")
	}
	s.block(3, "chan receive", "runtime.chanrecv2 main.pack:41")
	requireEntry(t, s.profile().Idle[0], explain.Stage, "main.compress (main.go:50)", 50*ms)
}

func TestABlockingCallAndAnIdleService(t *testing.T) {
	s := newScript(t)
	s.block(1, "chan receive", "runtime.chanrecv1 main.fetch:21 main.main:3 runtime.main") // time.After
	s.pass(30, nil)
	s.wake(events.NoGoroutine, 1, "")
	s.block(1, "network", "internal/poll.(*FD).Accept main.main:4 runtime.main")
	s.pass(10, nil)
	s.wake(events.NoGoroutine, 1, "")
	idle := s.profile().Idle
	requireEntry(t, idle[0], explain.Blocking, "main.fetch (main.go:21)", 60*ms)
	requireEntry(t, idle[1], explain.NoWork, "<nil>", 20*ms)
}

func TestALibrarysGoroutineIsPutAtTheLineThatStartedIt(t *testing.T) {
	s := newScript(t)
	s.start(2, "pgzip.compress", "pgzip.Write main.main:8 runtime.main")
	s.pass(10, at{1: "runtime.mallocgc runtime.makeslice main.main:9 runtime.main", 2: "flate.Write pgzip.compress"})
	running := s.profile().Running
	requireEntry(t, running[0], explain.Collector, "main.main (main.go:9)", 10*ms)
	requireEntry(t, running[1], explain.Useful, "main.main (main.go:8)", 10*ms)
	require.Equal(t, "pgzip.compress", running[1].Place.Library)
}

func TestAnyScheduleAddsUp(t *testing.T) {
	stacks := []string{"sync.(*Mutex).Lock main.a:1", "runtime.chansend1 main.b:2", "time.Sleep main.c:3 main.a:4", "runtime.mallocgc main.d:5", "net.Read", "main.e:6"}
	rapid.Check(t, func(t *rapid.T) {
		s := newScript(t)
		s.twoWorkers("main.a:1", "main.b:1")
		for range 30 {
			id, frames := events.GoID(rapid.IntRange(1, 3).Draw(t, "goroutine")), rapid.SampledFrom(stacks).Draw(t, "stack")
			if s.state[id] == events.GoRunning {
				s.pass(rapid.IntRange(0, 3).Draw(t, "ms"), at{id: frames})
				s.block(id, rapid.SampledFrom([]string{"sync", "chan send", "sleep", "network", "GC mark assist wait for work"}).Draw(t, "reason"), frames)
			} else {
				s.wake(rapid.SampledFrom([]events.GoID{events.NoGoroutine, 1, 2}).Draw(t, "waker"), id, frames)
			}
			s.pass(1, nil)
		}
		s.profile()
	})
}

func TestWhoseCodeAFrameIs(t *testing.T) {
	for _, c := range []struct {
		function, file string
		want           owner
	}{
		{"main.main", "/home/a/main.go", program},
		{"app/store.Get", "/home/a/store/get.go", program},
		{"example.com/app/store.(*DB).Get", "example.com/app/store/get.go", program},
		{"net/http.(*conn).serve", "/usr/lib/go/src/net/http/server.go", library},
		{"net/http.(*conn).serve", "net/http/server.go", library},
		{"time.Sleep", "/usr/lib/go/src/runtime/time.go", library},
		{"sort.Sort", "/go/pkg/mod/golang.org/toolchain@v0.0.1/src/sort/sort.go", library},
		{"github.com/a/b.F", "/go/pkg/mod/github.com/a/b@v1.0.0/b.go", library},
		{"github.com/a/b.F", "/home/a/vendor/github.com/a/b/b.go", library},
		{"main.main", "_testmain.go", library},
		{spindle + "sched/par.For", "/home/spindle/sched/par/loop.go", scheduler},
		{spindle + "examples/mutextree.visit", "/home/spindle/examples/mutextree/survey.go", program},
	} {
		require.Equal(t, c.want, ownerOf(c.function, c.file), c)
	}
}

func TestATraceThatIsNotWholeIsRefusedByName(t *testing.T) {
	var recorded bytes.Buffer
	require.NoError(t, trace.Start(&recorded))
	trace.Stop()
	whole := recorded.Bytes()
	process, err := Read(t.Context(), bytes.NewReader(whole), Options{})
	require.NoError(t, err)
	require.Positive(t, process.CPUs)

	for cut := HeaderSize; cut < len(whole); cut += max(1, (len(whole)-cut)/8) {
		_, err := Read(t.Context(), bytes.NewReader(whole[:cut]), Options{})
		require.ErrorIs(t, err, ErrCutOff, cut)
	}
	for header, message := range map[string]string{
		"go 1.21 trace\x00\x00\x00": "record it with Go 1.22", "go 1.99 trace\x00\x00\x00": "install a newer one", "hello": "no Go execution trace",
	} {
		_, err := Read(t.Context(), strings.NewReader(header), Options{})
		require.ErrorContains(t, err, message)
	}
}
