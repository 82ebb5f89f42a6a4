// Package punctual ends a sleep on time while workers hold every P.
//
// Go runs a timer only when a P looks for another goroutine. A busy worker never
// stops, so that happens at its preemption, every 10 to 20 ms. Workers therefore
// call [Admit] between two batches of tasks.
package punctual

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/measure/clock"
)

const (
	// maxGrace is how late a timer may be before a worker steps in. An idle P runs
	// it about that punctually, and at no cost to any worker.
	maxGrace = time.Millisecond
	// maxHelped is the longest sleep that is worth the workers' watching the clock.
	maxHelped = time.Second
)

var (
	mu       sync.Mutex
	sleepers map[chan struct{}]int64 // each with the clock at which it is overdue

	earliest struct {
		_       cpu.CacheLinePad
		overdue atomic.Int64 // of the sleepers, or 0 if there is none; written under mu
		_       cpu.CacheLinePad
	}
)

// Sleep waits for d and returns true, or until stop is closed and returns false.
func Sleep(d time.Duration, stop <-chan struct{}) bool {
	timer, wake := time.NewTimer(d), make(chan struct{})
	defer timer.Stop()
	if d <= maxHelped && !clock.InBubble() { // a bubble's time is fake, and its channels are its own
		overdue := clock.Now() + int64(d+min(d/4, maxGrace))
		change(func() { sleepers[wake] = max(overdue, 1) })
		defer change(func() { delete(sleepers, wake) })
	}
	select {
	case <-stop:
		return false
	case <-timer.C:
	case <-wake:
	}
	return true
}

// Admit lends the caller's P to the sleepers that are overdue. While nobody sleeps
// it costs one load.
func Admit() {
	if earliest.overdue.Load() != 0 {
		admit()
	}
}

func admit() {
	if wakeOverdue(clock.Now()) {
		runtime.Gosched()
	}
}

func wakeOverdue(now int64) (woke bool) {
	if now < earliest.overdue.Load() || !mu.TryLock() { // a worker must not block here
		return false
	}
	defer mu.Unlock()
	for wake, overdue := range sleepers {
		if overdue <= now {
			close(wake)
			delete(sleepers, wake)
			woke = true
		}
	}
	publish()
	return woke
}

func change(edit func()) {
	mu.Lock()
	defer mu.Unlock()
	if sleepers == nil {
		sleepers = map[chan struct{}]int64{}
	}
	edit()
	publish()
}

func publish() {
	first := int64(0)
	for _, overdue := range sleepers {
		if first == 0 || overdue < first {
			first = overdue
		}
	}
	earliest.overdue.Store(first)
}
