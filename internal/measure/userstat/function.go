package userstat

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/text"
)

// Patience is how long a reading waits for all the functions together.
const Patience = 250 * time.Millisecond

const (
	tooSlow = "its function did not return within 250 ms"
	nested  = "a counter's function took this snapshot, and so it calls no functions"
)

var start = time.Now()

// sinceStart is on the timers' clock, which a test can fake.
func sinceStart() int64 { return int64(time.Since(start)) }

// A Function is the user's code behind a counter. It runs on a goroutine of its
// own, where it can neither end nor hold up the reader.
type Function struct {
	// One of these two is set.
	Count func() int64
	Gauge func() float64

	turn    sync.Mutex    // held during a call; it orders the writes below
	caller  atomic.Uint64 // the goroutine of the call in progress, or 0
	began   atomic.Int64  // the clock at the start of the latest call; stored before caller
	highest atomic.Int64  // of all that Count has returned, so that the count never falls
}

// Answers is what the functions said to one reader.
type Answers map[*Function]answer

type answer struct {
	function *Function
	level    *float64
	failure  string
}

// Ask calls all the functions at once. The caller must hold no lock that a
// reading takes, since a function may read the counters.
func Ask() Answers { return ask(func(*Function) bool { return true }) }

// AskCounts is Ask for a baseline, which has no use for gauges.
func AskCounts() Answers { return ask(func(f *Function) bool { return f.Count != nil }) }

func ask(wanted func(*Function) bool) Answers {
	var functions []*Function
	for _, e := range current() {
		if e.Function != nil {
			functions = append(functions, e.Function)
		}
	}
	if len(functions) == 0 {
		return nil
	}
	self, now := uint64(goruntime.Current()), sinceStart()
	isNested := slices.ContainsFunc(functions, func(f *Function) bool { return f.caller.Load() == self })
	answers, replies, awaited := Answers{}, make(chan answer, len(functions)), 0
	for _, f := range functions {
		switch {
		case !wanted(f):
		case isNested:
			answers[f] = answer{failure: nested}
		default:
			answers[f] = answer{failure: tooSlow}
			if !f.stuck(now) {
				awaited++
				go f.call(now+int64(Patience), replies)
			}
		}
	}
	timeout := time.NewTimer(Patience)
	defer timeout.Stop()
	for ; awaited > 0; awaited-- {
		select {
		case reply := <-replies:
			answers[reply.function] = reply
		case <-timeout.C:
			for range len(replies) { // select may have passed over them
				reply := <-replies
				answers[reply.function] = reply
			}
			return answers
		}
	}
	return answers
}

// stuck reports whether a call is overdue. Readers then neither wait for it nor
// queue behind it, so a function that never returns costs one delay.
func (f *Function) stuck(now int64) bool {
	return f.caller.Load() != 0 && now-f.began.Load() >= int64(Patience)
}

// call takes its turn and does not share another reader's, whose answer may be
// older than this reader.
func (f *Function) call(deadline int64, replies chan<- answer) {
	reply := answer{function: f, failure: tooSlow}
	defer func() { replies <- reply }()
	f.turn.Lock()
	defer f.turn.Unlock()
	now := sinceStart()
	if now > deadline {
		return
	}
	f.began.Store(now)
	f.caller.Store(uint64(goruntime.Current()))
	defer f.caller.Store(0)
	defer func() {
		if value := recover(); value != nil {
			reply.failure = "its function panicked: " + text.Quote(fmt.Sprint(value))
		}
	}()
	reply.failure = "its function called runtime.Goexit"
	reply.level, reply.failure = f.evaluate()
}

func (f *Function) evaluate() (level *float64, failure string) {
	if f.Count != nil {
		f.highest.Store(max(f.Count(), f.highest.Load()))
		return nil, ""
	}
	value := f.Gauge()
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil, fmt.Sprint("its function returned ", value)
	}
	return &value, ""
}
