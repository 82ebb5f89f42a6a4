package explore

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A run is one execution of the program.
type run struct {
	*search
	threads     []*thread
	running     *thread
	next        *thread // picked by the thread that has just stopped running
	depth       int     // in the path
	preemptions int
	steps       int
	over        bool // the threads are to unwind
	failure     string
	channels    map[uintptr]*channel

	tracing bool
	trace   []string
}

// current is the run in progress. Threads are coroutines, so nothing races.
var current *run

// A thread is a coroutine, which serves one run after another.
type thread struct {
	resume func() (struct{}, bool)
	pause  func(struct{}) bool
	end    func()
	activity
}

// An activity is what a thread has for one run.
type activity struct {
	name     string
	body     func()
	history  hash
	started  bool // it has reached its first step
	done     bool
	awaits   waitable // what its next step needs, if anything
	waitsAt  string   // in a traced run
	now      int64
	buffered []bufferedStore
	fresh    int // stores since its last step
}

type waitable interface{ ready() bool }

// unwind is the panic that ends a thread early.
type unwind struct{}

func (s *search) execute(program func(), tracing bool) *run {
	r := &run{search: s, tracing: tracing, threads: make([]*thread, 0, 8)}
	current = r
	r.start("main", 0, program)
	for r.pick(nil); r.next != nil; {
		t := r.next
		if r.switchTo(t); t.done {
			r.pick(nil)
		}
	}
	r.over = true
	for _, t := range r.threads {
		if !t.done {
			r.switchTo(t)
		}
	}
	s.idle = append(s.idle, r.threads...)
	return r
}

func (r *run) switchTo(t *thread) {
	caller := r.running
	r.running = t
	t.resume()
	r.running = caller
}

// start runs a new thread up to its first step.
func (r *run) start(name string, history hash, body func()) {
	var t *thread
	if n := len(r.idle); n > 0 {
		t, r.idle = r.idle[n-1], r.idle[:n-1]
	} else {
		t = new(thread)
		t.resume, t.end = iter.Pull(t.serve)
	}
	t.activity = activity{name: name, body: body, history: history, buffered: t.buffered[:0]}
	r.threads = append(r.threads, t)
	r.switchTo(t)
}

func (t *thread) serve(pause func(struct{}) bool) {
	t.pause = pause
	for t.runBody(); pause(struct{}{}); {
		t.runBody()
	}
}

func (t *thread) runBody() {
	defer func() {
		if value := recover(); value != nil && value != (unwind{}) {
			current.fail(fmt.Sprintf("panic in %s: %v", t.name, value))
		}
		t.done = true
	}()
	t.body()
}

func (s *search) endThreads() {
	for _, t := range s.idle {
		t.end()
	}
	current = nil
}

func (r *run) fail(reason string) {
	if !r.over {
		r.failure, r.over = reason, true
	}
}

func (t *thread) canStep() bool { return !t.done && (t.awaits == nil || t.awaits.ready()) }

// pick sets who takes the next step, or nil if the run is over.
func (r *run) pick(last *thread) {
	if r.next = nil; r.over {
		return
	}
	able := make([]*thread, 0, 8)
	if last != nil && last.canStep() {
		able = append(able, last)
	} else {
		last = nil
	}
	for _, t := range r.threads {
		if t != last && t.canStep() {
			able = append(able, t)
		}
	}
	switch {
	case len(able) == 0:
		r.checkAllDone()
	case len(able) == 1:
		r.next = able[0]
	case last != nil && r.preemptions == r.bound:
		r.next, r.cut = last, true
	case !r.known(last):
		if r.next = able[r.decide(len(able))]; last != nil && r.next != last {
			r.preemptions++
		}
	}
}

func (r *run) checkAllDone() {
	var stuck []string
	for _, t := range r.threads {
		if !t.done {
			stuck = append(stuck, t.name+" waits at "+t.waitsAt)
		}
	}
	if stuck != nil {
		r.fail("deadlock: " + strings.Join(stuck, "; "))
	}
}

// step returns the calling thread once it is its turn and what it awaits is ready.
func step(awaits waitable) *thread {
	r := current
	t := r.running
	if r.steps++; r.steps > maxSteps {
		r.fail(fmt.Sprintf("livelock: no end after %d steps", maxSteps))
	}
	if r.over {
		panic(unwind{})
	}
	if t.awaits = awaits; r.tracing {
		t.waitsAt = callSite()
	}
	if t.started {
		r.pick(t)
	}
	if !t.started || r.next != t {
		t.started = true
		t.pause(struct{}{})
	}
	if r.over {
		panic(unwind{})
	}
	t.history, t.fresh = t.history.mix(0), 0
	return t
}

// Go starts a thread. Its clock begins at the caller's time.
func Go(name string, body func()) {
	parent := current.running
	parent.release()
	parent.history = parent.history.mix(0)
	now := parent.now
	current.start(name, parent.history.mix(^hash(0)), func() {
		current.running.now = now
		body()
	})
}

// Yield is a step that does nothing.
func Yield() { step(nil) }

type othersDone struct{ self *thread }

func (o othersDone) ready() bool {
	return !slices.ContainsFunc(current.threads, func(t *thread) bool { return t != o.self && !t.done })
}

// Join waits until every other thread has ended.
func Join() {
	t := step(othersDone{current.running})
	t.history = t.history.mix(current.state())
	for _, other := range current.threads {
		other.fence()
	}
}

// Choose returns each number below n, in one schedule or another.
func Choose(n int) int {
	t, choice := current.running, current.decide(n)
	t.history = t.history.mix(hash(choice))
	return choice
}

// Assert fails the schedule unless the condition holds.
func Assert(holds bool, claim string) {
	if !holds {
		current.fail("not true in " + current.running.name + ": " + claim)
		panic(unwind{})
	}
}
