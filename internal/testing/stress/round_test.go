package stress

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"sync"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

// programs is how many a round has. One is large, and the last closes the runtime.
const programs = 26

// A setting is the conditions of a round.
type setting struct {
	Workers, Procs int
	Bind           sched.Binding
	MaxPending     int
	Collecting     bool // the collector runs all the time
	Reading        bool // a goroutine reads the counters all the time
	Lasting        bool // the round uses the runtime that is never closed, where a leak would show
	MeasureSpan    bool
	AnnotateTasks  bool
	Classes        []sched.Class
}

func drawSetting(r *rand.Rand) setting {
	pick := func(from ...int) int { return from[r.IntN(len(from))] }
	s := setting{
		Workers: pick(1, 1, 2, 2, 2, 3, 3, 4, 5, 8, 8, 17, 64), Procs: pick(1, 2, 2, 2, 3, 4, 8),
		Bind: sched.BindScatter, MaxPending: pick(1, 4, 1000),
		Collecting: r.IntN(5) == 0, Reading: r.IntN(4) == 0, Lasting: r.IntN(5) == 0,
	}
	if s.Lasting {
		s.Workers, s.Procs = 2, 2
	} else if r.IntN(2) == 0 {
		s.Bind = sched.BindNone
	}
	return s
}

// drawClasses returns the default class and three others. The first two suit any program.
func drawClasses(r *rand.Rand, workers int) []sched.Class {
	classes := []sched.Class{
		{Name: "default"}, {Name: "plain"},
		{Name: "capped", MaxConcurrent: 1 + r.IntN(3)}, {Name: "homely", MaxConcurrent: r.IntN(3), SameWorker: true},
	}
	for i := range classes {
		c := &classes[i]
		if c.Priority, c.Weight = r.IntN(3), 1+r.IntN(3); r.IntN(2) == 0 {
			c.Exclude = r.Perm(workers)[:r.IntN(workers)]
		}
	}
	return classes
}

// classesFor leaves out those in which the program may hang, as docs/classes.md allows.
func classesFor(p *program, classes []sched.Class) []sched.Class {
	for _, n := range p.nodes {
		switch n.op {
		case opRawChannel, opRawMutex:
			classes = classes[:min(len(classes), 2)]
		case opLockThread:
			classes = classes[:min(len(classes), 3)]
		}
	}
	return classes
}

// A tally is what has been run and checked.
type tally struct {
	counts
	rounds, programs, exactPrograms, closes, refusals int64
	ops, items                                        map[op]int64
}

// A tester runs rounds, one at a time.
type tester struct {
	executor
	size     int                     // the most items in a node of a large program
	watchdog func() <-chan time.Time // says when a program has taken too long
	lasting  *sched.Runtime
	tally
}

func newTester(size int) *tester {
	return &tester{
		executor: spindle, size: size,
		watchdog: func() <-chan time.Time { return time.After(testenv.Patience) },
		tally:    tally{ops: map[op]int64{}, items: map[op]int64{}},
	}
}

func (t *tester) close() error {
	if t.lasting == nil {
		return nil
	}
	return t.lasting.Close()
}

// round runs the programs of a seed on one runtime. The seed and the size fix the
// setting and the programs, but not how their tasks interleave.
func (t *tester) round(seed uint64) error {
	r := rand.New(rand.NewPCG(seed, 0))
	s := drawSetting(r)
	if !s.Lasting { // in turns, so that a few rounds meet each mixture
		s.MeasureSpan, s.AnnotateTasks = seed%3 == 0, seed%2 == 0
		if seed%5 < 2 {
			s.Classes = drawClasses(r, s.Workers)
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(s.Procs))
	if err := t.runPrograms(r, s); err != nil {
		return fmt.Errorf("seed %d, %+v: %w\nreplay: %s", seed, s, err, t.replayCommand(seed))
	}
	t.rounds++
	return nil
}

func (t *tester) replayCommand(seed uint64) string {
	command := "go test"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "-race" || s.Key == "-tags" {
				command += " " + s.Key + "=" + s.Value
			}
		}
	}
	return fmt.Sprintf("GOARCH=%s %s ./internal/testing/stress -run TestReplay -seed %d -size %d", runtime.GOARCH, command, seed, t.size)
}

func (t *tester) runPrograms(r *rand.Rand, s setting) (err error) {
	rt := t.lasting
	if !s.Lasting || rt == nil {
		rt, err = sched.New(sched.Workers(s.Workers), sched.Bind(s.Bind), sched.MaxPending(s.MaxPending),
			sched.MeasureSpan(s.MeasureSpan), sched.AnnotateTasks(s.AnnotateTasks), sched.Classes(s.Classes...))
		if err != nil {
			return err
		}
	}
	if s.Lasting {
		t.lasting = rt
	}
	defer func() {
		if err != nil {
			if s.Lasting {
				t.lasting = nil
			}
			go rt.Close() // which may hang too
		}
	}()
	b := &reader{snapshot: func() *counters.Snapshot { return t.snapshot(rt) }}
	before, err := b.read()
	if err != nil {
		return err
	}
	if s.Collecting {
		stop := repeat(func() error { runtime.GC(); return nil })
		defer func() { err = errors.Join(err, stop()) }()
	}
	if s.Reading {
		stop := repeat(func() error { _, err := b.read(); return err })
		defer func() { err = errors.Join(err, stop()) }()
	}
	large := r.IntN(programs - 2)
	for i := range programs {
		nodes, items := 4<<r.IntN(7), smallItems
		if i == large {
			nodes, items = 30, t.size
		}
		p := generate(r, nodes, items, i == programs-1 && !s.Lasting)
		e := &execution{executor: t.executor, program: p, rt: rt, reader: b, classes: classesFor(p, s.Classes)}
		if before, err = t.check(e, before); err != nil {
			return fmt.Errorf("program %d: %w", i, err)
		}
	}
	return nil
}

// repeat calls f again and again, for up to half of the time, until it fails or is stopped.
func repeat(f func() error) (stop func() error) {
	var err error
	var running sync.WaitGroup
	stopped := make(chan struct{})
	running.Go(func() {
		for err == nil {
			start := time.Now()
			err = f()
			select {
			case <-stopped:
				return
			case <-time.After(time.Since(start)):
			}
		}
	})
	return func() error {
		close(stopped)
		running.Wait()
		return err
	}
}

// check runs one program, and returns the counts after it.
func (t *tester) check(e *execution, before counts) (counts, error) {
	ended := make(chan error, 1)
	go func() { ended <- e.run() }()
	select {
	case err := <-ended:
		if err != nil {
			return before, err
		}
	case <-t.watchdog():
		var dump strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&dump, 1) // a Builder takes everything
		_, _ = e.rt.Snapshot().WriteTo(&dump)
		return before, fmt.Errorf("it hung\n%s", &dump)
	}
	after, err := e.reader.read()
	if err != nil {
		return before, err
	}
	e.compare()
	if len(e.complaints) > 0 {
		return before, errors.Join(e.complaints[:min(len(e.complaints), 10)]...)
	}
	added := after.plus(-1, before)
	exact, err := e.compareCounts(added)
	t.add(e, added, exact)
	return after, err
}

func (t *tally) add(e *execution, added counts, exact bool) {
	t.counts = t.plus(1, added)
	t.programs++
	if exact {
		t.exactPrograms++
	}
	if e.program.closes {
		t.closes++
	}
	for _, n := range e.program.nodes {
		r := &e.records[n.id]
		if r.starts.Load() > 0 {
			t.ops[n.op]++
			t.items[n.op] += int64(n.items)
		}
		if r.refused {
			t.refusals++
		}
	}
}

func (t *tally) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d rounds, %d programs (%d with an exact count of tasks), %d closes that refused %d calls\n",
		t.rounds, t.programs, t.exactPrograms, t.closes, t.refusals)
	fmt.Fprintf(&text, "%d tasks finished, %d cancelled, %d stolen; %d forks inlined; %d spares\n",
		t.finished, t.cancelled, t.stolen, t.inlined, t.spares)
	for _, o := range allOps {
		if fmt.Fprintf(&text, "%12d  %s", t.ops[o], o); t.items[o] > 0 {
			fmt.Fprintf(&text, " (%d items)", t.items[o])
		}
		text.WriteByte('\n')
	}
	return text.String()
}
