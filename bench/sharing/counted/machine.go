// Package counted models a machine with a core for each worker, and counts writes to its cache lines.
//
// The workers take turns on one P. A turn is a few steps, each a write or a reading of the clock,
// and a round of turns is one tick of that clock. So all advance at one pace, whatever the real machine.
package counted

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	stepsPerTurn = 4
	tick         = 50 // nanoseconds
)

// Worker returns the index of the caller's worker, or -1. The rewritten engine sets it.
var Worker = func() int { return -1 }

type core struct {
	phase Phase
	steps int // in this turn
	held  int // mutexes
}

var (
	cores []core
	now   int64 = tick

	mu     sync.Mutex // guards alarms and the record
	alarms = map[int64]chan struct{}{}
)

// Start makes the machine. The process must have GODEBUG=asyncpreemptoff=1.
func Start(workers int) {
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1) // so that no address is used twice
	cores = make([]core, workers)
	go func() {
		for {
			mu.Lock()
			now += tick
			if alarm, ok := alarms[now]; ok {
				close(alarm)
				delete(alarms, now)
			}
			mu.Unlock()
			runtime.Gosched()
		}
	}()
}

// GOMAXPROCS stands in for the runtime's.
func GOMAXPROCS(int) int { return max(len(cores), 1) }

func step(worker int) {
	if worker < 0 {
		return
	}
	c := &cores[worker]
	if c.steps++; c.steps >= stepsPerTurn && c.held == 0 {
		c.steps = 0
		runtime.Gosched()
	}
}

// Now returns the model's time in nanoseconds.
func Now() int64 {
	step(Worker())
	return now
}

// Latest returns the latest multiple of period that the time has reached.
func Latest(period time.Duration) int64 { return now - now%int64(period) }

// Pass lets time pass for the caller, and returns the time.
func Pass(nanos int64) int64 {
	mu.Lock()
	at := now + max(nanos/tick, 1)*tick
	alarm, ok := alarms[at]
	if !ok {
		alarm = make(chan struct{})
		alarms[at] = alarm
	}
	mu.Unlock()
	<-alarm
	return now
}

// Sleep stands in for time.Sleep.
func Sleep(d time.Duration) { Pass(int64(d)) }

// A Phase is what a worker writes for.
type Phase int

// The phases.
const (
	Working Phase = iota
	Stealing
	Idling
)

// During puts the caller's worker in a phase until end. The caller must keep its worker meanwhile.
func During(phase Phase) (end func()) {
	worker := Worker()
	if worker < 0 {
		return func() {}
	}
	outer := cores[worker].phase
	cores[worker].phase = phase
	return func() { cores[worker].phase = outer }
}
