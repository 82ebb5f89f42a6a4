package blame

import (
	"strings"

	"golang.org/x/exp/trace"
)

const (
	// longestWakeUp is the most that handing a goroutine to an idle CPU takes. A longer
	// delay is the machine's doing.
	longestWakeUp = 100e-6

	// A system call or a call of C computes if it has a sample for every so many seconds.
	computingCall = 25e-3
)

// A state is what a goroutine does to the CPUs.
type state uint8

const (
	waiting state = iota // for a signal or for the outside world, or it has ended
	running
	runnable
	atLock
	atCollector
	collecting // one of the collector's goroutines runs
	serving    // another of the runtime's runs
	states
)

// A class is the goroutines that start in one function.
type class struct {
	busy    state // of one that runs
	main    bool
	spindle bool

	goroutines, runs int64
	time             float64
	channelWaits     int64
	lockWaits        int64
	channelWakes     int64

	outsideWaits int64
	passedOn     int64 // outside waits after which it woke or started another goroutine
	finished     bool  // one ended after an outside wait
}

type goroutine struct {
	class  *class
	origin *stack // the program's line that started it, or an ancestor
	state  state
	site   *site // where it waits, or last did
	since  integrals

	inCall       bool
	afterOutside bool   // its last wait was for the outside world
	entry        string // at its last sample
}

// A site is a stack at which goroutines of one class stop for one reason.
type site struct {
	siteKey
	semaphore bool // a channel that is used as a lock

	waits   int64
	lock    float64 // idle time while they waited for a lock
	wakeUps float64 // idle time between being woken and running

	// Of the waits for the outside world.
	outside           int64
	still, part, held float64 // as in integrals
	callTime          float64
	callSamples       int64
}

type siteKey struct {
	stack  *stack
	class  *class
	reason string
}

// Reasons beside those of Go's tracer.
const (
	created = "go statement"
	inCall  = "system call"
)

func (s *site) isLock() bool {
	return s.semaphore || s.stack.activity == locking && s.reason != inCall && s.reason != "runtime.Gosched" && s.reason != "preempted"
}

func (s *site) isChannel() bool {
	return strings.HasPrefix(s.reason, "chan ") || s.reason == "select" || s.reason == "sync.(*Cond).Wait"
}

// integrals grow with the trace's time, so that what a wait is charged is the
// difference between its end and its start. They are in seconds.
type integrals struct {
	wall      float64
	perWaiter float64 // idle CPUs that are charged to locks, for each goroutine at one
	perReady  float64 // idle CPUs that a runnable goroutine could have had, for each of them
	still     float64 // idle CPUs without such a reason, while nothing ran
	part      float64 // the time with such CPUs while something ran
	held      float64 // idle CPUs that are charged to locks
}

// A sampled is the CPU samples of one stack in one class of goroutines.
type sampled struct {
	count    float64
	idle     float64 // each weighted by the idle CPUs that it is to blame for
	lockIdle float64 // likewise for those charged to locks, one of which it may hold
	alone    float64 // those with any idle CPU
}

type sampleKey struct {
	stack, origin *stack
	class         *class
}

type samples map[sampleKey]*sampled

// An account is what a sweep has found. Times are in seconds.
type account struct {
	integrals
	capacity, runningTime      float64
	partIdle                   float64 // idle CPUs without a reason, while something ran
	collector, runtime, offCPU float64

	sites         map[siteKey]*site
	unlocks       map[handOver]float64 // the idle time that each ended
	profile       samples              // from the CPU profiler
	preemptions   samples              // which stand in if that was off
	otherSamples  float64              // in the runtime's own work
	tracerSamples float64
	parallel      map[string]int  // samples of an entry function while another goroutine was in it too
	coordinators  map[string]bool // functions that start goroutines or wait for them
}

type handOver struct {
	waiter *site
	holder *stack
}

// A sweep follows the events of a trace in order.
type sweep struct {
	Options
	account
	stacks

	now      trace.Time
	from     trace.Time // where Since lies
	startUp  float64    // from Launched to the first event
	cpus     int
	stopped  state // the world, for the collector or the runtime; otherwise waiting
	count    [states]int
	all      map[trace.GoID]*goroutine
	onCPU    map[*goroutine]bool
	classes  map[string]*class
	mostCPUs int
}

func newSweep(o Options) *sweep {
	return &sweep{Options: o, account: newAccount(), stacks: newStacks(), all: map[trace.GoID]*goroutine{}, onCPU: map[*goroutine]bool{}, classes: map[string]*class{}}
}

func newAccount() account {
	return account{
		sites: map[siteKey]*site{}, unlocks: map[handOver]float64{}, profile: samples{}, preemptions: samples{},
		parallel: map[string]int{}, coordinators: map[string]bool{},
	}
}

func (s *sweep) apply(e *trace.Event) {
	s.advance(e.Time())
	switch e.Kind() {
	case trace.EventSync:
		clear(s.byHandle)
		if sync := e.Sync(); sync.N == 1 && sync.ClockSnapshot != nil {
			if !s.Launched.IsZero() {
				s.startUp = max(0, sync.ClockSnapshot.Wall.Sub(s.Launched).Seconds())
			}
			if !s.Since.IsZero() {
				s.from = sync.ClockSnapshot.Trace + trace.Time(s.Since.Sub(sync.ClockSnapshot.Wall))
			}
		}
	case trace.EventMetric:
		if metric := e.Metric(); metric.Name == "/sched/gomaxprocs:threads" {
			s.cpus = int(min(metric.Value.Uint64(), 1<<20))
			s.mostCPUs = max(s.mostCPUs, s.cpus)
		}
	case trace.EventLabel:
		if g := s.all[e.Goroutine()]; g != nil && strings.HasPrefix(e.Label().Label, "GC (") {
			g.class = s.classOf("runtime.gcBgMarkWorker")
			s.enter(g, collecting)
		}
	case trace.EventRangeBegin, trace.EventRangeEnd:
		if why, ok := strings.CutPrefix(e.Range().Name, "stop-the-world ("); ok {
			switch {
			case e.Kind() == trace.EventRangeEnd:
				s.stopped = waiting
			case strings.HasPrefix(why, "GC"):
				s.stopped = collecting
			default:
				s.stopped = serving
			}
		}
	case trace.EventStackSample:
		s.sample(s.all[e.Goroutine()], s.of(e.Stack()))
	case trace.EventStateTransition:
		if change := e.StateTransition(); change.Resource.Kind == trace.ResourceGoroutine {
			s.transition(e, &change)
		}
	default:
	}
}

// idleCPUs divides the CPUs that run none of the program's goroutines by their reason.
type idleCPUs struct{ collector, runtime, ready, locks, rest int }

func (s *sweep) idleNow() (idle idleCPUs) {
	free := max(0, s.cpus-s.count[running])
	take := func(n int) int {
		n = min(n, free)
		free -= n
		return n
	}
	switch s.stopped {
	case collecting:
		return idleCPUs{collector: free}
	case serving:
		return idleCPUs{runtime: free}
	default:
	}
	// The collector costs nothing on a CPU that nobody else wants.
	idle.collector = take(min(s.count[runnable], s.count[collecting]))
	idle.runtime = take(min(s.count[runnable]-idle.collector, s.count[serving]))
	idle.ready = take(s.count[runnable] - idle.collector - idle.runtime)
	idle.collector += take(s.count[atCollector])
	idle.locks = take(s.count[atLock])
	idle.rest = free
	return idle
}

func (s *sweep) advance(to trace.Time) {
	if s.now < s.from && to >= s.from {
		for _, site := range s.sites {
			site.waits, site.outside = 0, 0
		}
	}
	elapsed := to.Sub(max(s.now, s.from)).Seconds()
	if s.now = to; elapsed <= 0 || s.cpus == 0 {
		return
	}
	idle := s.idleNow()
	s.wall += elapsed
	s.capacity += elapsed * float64(s.cpus)
	s.runningTime += elapsed * float64(min(s.count[running], s.cpus))
	s.collector += elapsed * float64(idle.collector)
	s.runtime += elapsed * float64(idle.runtime)
	if idle.ready > 0 {
		s.perReady += elapsed * float64(idle.ready) / float64(s.count[runnable])
	}
	if idle.locks > 0 {
		s.held += elapsed * float64(idle.locks)
		s.perWaiter += elapsed * float64(idle.locks) / float64(s.count[atLock])
	}
	switch {
	case s.count[running] == 0:
		s.still += elapsed * float64(idle.rest)
	case idle.rest > 0:
		s.part += elapsed
		s.partIdle += elapsed * float64(idle.rest)
	}
}

func (s *sweep) classOf(function string) *class {
	c := s.classes[function]
	if c == nil {
		c = &class{busy: running, main: function == "runtime.main", spindle: strings.HasPrefix(function, spindle) && ownerOf(function, "") == scheduler || strings.HasPrefix(function, "runtime.corostart")}
		switch {
		case hasPrefix(function, "runtime.gcBgMarkWorker", "runtime.bgsweep", "runtime.bgscavenge"):
			c.busy = collecting
		case activityOf(function) == tracing:
			c.busy = serving
		}
		s.classes[function] = c
	}
	return c
}

// classify finds a goroutine's class from the first stack that it shows.
func (s *sweep) classify(g *goroutine, handle trace.Stack) {
	if g.class != s.classes[""] || handle == trace.NoStack {
		return
	}
	var outermost string
	for f := range handle.Frames() {
		if f.Func != "runtime.goexit" && !strings.Contains(f.Func, ".gowrap") || outermost == "" {
			outermost = f.Func
		}
	}
	if outermost == "main.main" {
		outermost = "runtime.main"
	}
	g.class = s.classOf(outermost)
	g.class.goroutines++
}

func (s *sweep) siteOf(g *goroutine, at *stack, reason string) *site {
	key := siteKey{at, g.class, reason}
	found := s.sites[key]
	if found == nil {
		found = &site{siteKey: key}
		s.sites[key] = found
		if found.isChannel() || reason == created || reason == "sync" && !found.isLock() {
			for _, f := range at.frames {
				s.coordinators[f.Function] = true
			}
		}
	}
	return found
}

// enter ends a goroutine's state, books its cost, and begins the next.
func (s *sweep) enter(g *goroutine, next state) {
	switch g.state {
	case running:
		g.class.time += s.wall - g.since.wall
		delete(s.onCPU, g)
	case atLock:
		g.site.lock += s.perWaiter - g.since.perWaiter
	case runnable:
		if delay := s.perReady - g.since.perReady; g.site != nil {
			g.site.wakeUps += min(delay, longestWakeUp)
			s.offCPU += max(0, delay-longestWakeUp)
		} else {
			s.runtime += delay
		}
	default:
	}
	if g.inCall {
		g.site.callTime += s.wall - g.since.wall
	}
	s.count[g.state]--
	s.count[next]++
	if g.state, g.since = next, s.integrals; next == running {
		s.onCPU[g] = true
	}
}

func (s *sweep) transition(e *trace.Event, change *trace.StateTransition) {
	from, to := change.Goroutine()
	id := change.Resource.Goroutine()
	g := s.all[id]
	if g == nil {
		g = &goroutine{class: s.classOf(""), since: s.integrals}
		s.all[id] = g
		s.count[waiting]++
	}
	if s.classify(g, change.Stack); from == to {
		return
	}
	actor := s.all[e.Goroutine()]
	switch {
	case from == trace.GoNotExist && actor != nil:
		at := s.under(actor.origin, s.of(e.Stack()))
		if g.origin = at; !at.own() {
			g.origin = actor.origin
		}
		g.site = s.siteOf(g, at, created)
		g.site.waits++
		actor.passOn()
	case from == trace.GoWaiting && to == trace.GoRunnable && g.site != nil:
		s.wake(g, actor, e.Stack())
	case from == trace.GoSyscall && g.state == waiting && g.site != nil:
		s.endOutsideWait(g)
	}

	next := waiting
	switch to {
	case trace.GoRunning:
		if next = g.class.busy; from != trace.GoSyscall {
			g.class.runs++
		}
	case trace.GoRunnable:
		if g.class.busy == running {
			next = runnable
		}
	case trace.GoNotExist:
		g.class.finished = g.class.finished || g.afterOutside
	default:
	}
	s.enter(g, next)
	g.inCall = false
	switch {
	case to == trace.GoNotExist:
		delete(s.all, id)
	case g.class.busy != running:
	case to == trace.GoWaiting, to == trace.GoSyscall, from == trace.GoRunning:
		s.stop(g, to, change)
	}
}

// stop notes where and why a goroutine has left its CPU.
func (s *sweep) stop(g *goroutine, to trace.GoState, change *trace.StateTransition) {
	at, reason := s.under(g.origin, s.of(change.Stack)), change.Reason
	if to == trace.GoSyscall {
		reason = inCall
	}
	g.site = s.siteOf(g, at, reason)
	g.site.waits++
	switch {
	case to == trace.GoRunnable:
		if reason == "preempted" {
			s.record(s.preemptions, g, at)
		}
	case to == trace.GoSyscall:
		if g.site.callTime < computingCall*float64(g.site.callSamples) {
			s.enter(g, running)
		}
		g.inCall = true
	case g.site.isLock():
		g.class.lockWaits++
		s.enter(g, atLock)
	case strings.Contains(reason, "GC"), reason == "preempted", at.activity == allocating:
		s.enter(g, atCollector)
	case g.site.isChannel():
		g.class.channelWaits++
	}
}

// wake ends a wait. The waker is nil for a timer or the network.
func (s *sweep) wake(g, waker *goroutine, handle trace.Stack) {
	if g.state == atCollector {
		return
	}
	if waker == nil {
		if g.state == waiting {
			s.endOutsideWait(g)
		}
		return
	}
	at := s.of(handle)
	if g.state == waiting && waker.afterOutside && !at.own() && waker.site != nil && waker.site.reason == "network" {
		s.endOutsideWait(g) // a library's goroutine has read the reply that this one waits for
		return
	}
	at = s.under(waker.origin, at)
	g.afterOutside = false
	waker.passOn()
	if g.state == waiting && g.site.isChannel() {
		waker.class.channelWakes++
		g.site.semaphore = g.site.semaphore || g.class == waker.class && releases(at, g.site)
	}
	if g.state == atLock {
		s.unlocks[handOver{g.site, at}] += s.perWaiter - g.since.perWaiter
	}
}

// releases reports whether a receive gives back what the same function took by a send.
func releases(receive *stack, send *site) bool {
	if send.reason != "chan send" || !receive.own() || !send.stack.own() {
		return false
	}
	later, earlier := receive.frames[0], send.stack.frames[0]
	return strings.HasPrefix(later.Function, earlier.Function) && later.Line > earlier.Line
}

func (g *goroutine) passOn() {
	if g.afterOutside {
		g.class.passedOn++
		g.afterOutside = false
	}
}

func (s *sweep) endOutsideWait(g *goroutine) {
	g.afterOutside = true
	g.class.outsideWaits++
	g.site.outside++
	g.site.still += s.still - g.since.still
	g.site.part += s.part - g.since.part
	g.site.held += s.held - g.since.held
}

func (s *sweep) sample(g *goroutine, at *stack) {
	if s.now < s.from {
		return
	}
	if at.activity == tracing {
		s.tracerSamples++
		return
	}
	if g == nil || g.class.busy != running || at.activity >= background {
		s.otherSamples++
		return
	}
	if g.inCall {
		if g.site.callSamples++; g.state == waiting && at.activity != scheduling {
			if s.wall-g.since.wall > computingCall {
				s.endOutsideWait(g)
			}
			s.enter(g, running)
		}
	}
	s.record(s.profile, g, s.under(g.origin, at))
}

func (s *sweep) record(into samples, g *goroutine, at *stack) {
	if s.now < s.from {
		return
	}
	key := sampleKey{at, g.origin, g.class}
	if into[key] == nil {
		into[key] = new(sampled)
	}
	g.entry = at.entry()
	idle, others, alike := s.idleNow(), 0, false
	if g.state == runnable { // just preempted: its own CPU is no idle one
		s.count[runnable]--
		s.count[running]++
		idle = s.idleNow()
		s.count[runnable]++
		s.count[running]--
	}
	for other := range s.onCPU {
		if other != g {
			others++
			alike = alike || other.entry == g.entry
		}
	}
	if alike {
		s.parallel[g.entry]++
	}
	into[key].count++
	into[key].idle += float64(idle.rest) / float64(others+1)
	into[key].lockIdle += float64(idle.locks) / float64(others+1)
	if idle.rest > 0 {
		into[key].alone++
	}
}
