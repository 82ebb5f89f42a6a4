package sched

import (
	"runtime"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/punctual"
)

const firstCourtesy = int64(200 * time.Microsecond)

// A courtesy paces a worker's calls of the Go scheduler during one collection.
type courtesy struct{ next, interval int64 }

// admitOthers lends the worker's P to those who are kept waiting for one.
func (w *worker) admitOthers() {
	w.admitCollector()
	punctual.Admit()
}

// admitCollector lets the collector's own goroutines have the worker's P. They get
// one only when a goroutine stops, which a worker never does, so marking would drag
// on, and write barriers with it. The pauses grow, for a large heap takes long to
// mark whatever the workers do.
func (w *worker) admitCollector() {
	if !goruntime.Collecting() {
		w.courtesy = courtesy{}
		return
	}
	if c := &w.courtesy; clock.Now() >= c.next {
		runtime.Gosched()
		c.interval = max(2*c.interval, firstCourtesy)
		c.next = clock.Now() + c.interval
	}
}
