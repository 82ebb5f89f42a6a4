// Package report prints a runtime's counters: at start, at intervals, on demand
// and at exit.
//
// A snapshot is taken only once the one before it has been written in full. So a
// destination that is slow, full or stalled holds up no work and one snapshot's
// memory, and the next snapshot's resetting counters cover the whole gap.
//
// Reading order: plan.go (what was asked for), printer.go (when), output.go
// (snapshots into bytes), destination.go (bytes into a file).
package report

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/punctual"
)

// stallTimeout is how long a destination may take nothing before it counts as stalled.
// It is a guess at the longest hiccup of a network file system. Tests shorten it.
var stallTimeout = 5 * time.Second

// ErrStopped is what Print returns after Stop.
var ErrStopped = errors.New("the last counters have been printed")

// A Printer carries out a plan. Any number of goroutines may use it. A nil
// Printer prints nothing.
type Printer struct {
	plan Plan
	out  *output // belongs to the holder of the turn

	turn     chan struct{} // holds a token while a print is under way
	progress atomic.Int64  // the clock when a print began, or the destination last took something
	stepping atomic.Bool   // a step is running; set after progress
	stopping chan struct{} // closed by Stop
	ticking  sync.WaitGroup
	told     sync.Once
}

// Start opens the destination of a plan that has passed [Plan.Check], and takes the
// first snapshot if one is due. The caller must Stop the printer.
func Start(plan Plan, source Source) (*Printer, error) {
	if !plan.Wanted() || plan.Destination == Nowhere {
		return nil, nil
	}
	out, err := openOutput(plan, source)
	if err != nil {
		return nil, err
	}
	p := &Printer{plan: plan, out: out, turn: make(chan struct{}, 1), stopping: make(chan struct{})}
	if plan.AtStartup || plan.Interval > 0 {
		p.printFirst()
	}
	if plan.Interval > 0 {
		p.ticking.Go(p.tick)
	}
	return p, nil
}

func (p *Printer) printFirst() {
	caption := ""
	if p.plan.AtStartup {
		caption = "startup"
	}
	p.turn <- struct{}{}
	p.out.take(caption)
	done := p.begin(p.out.flush)
	if p.out.standard { // so that it comes before the program's own output
		_ = p.await(done) // has been told
	}
}

func (p *Printer) tick() {
	interval := p.plan.Interval
	for due := time.Now().Add(interval); punctual.Sleep(time.Until(due), p.stopping); {
		due = due.Add(interval + max(time.Since(due), 0).Truncate(interval)) // prints that were missed are not made up
		select {
		case p.turn <- struct{}{}:
			p.begin(p.out.printing(""))
		default: // the next snapshot covers this interval too
		}
	}
}

// Print prints the counters now. It returns when they are written, or the
// destination has failed or stalled.
func (p *Printer) Print(caption string) error {
	if p == nil {
		return nil
	}
	if err := p.takeTurn(p.stopping); err != nil {
		return err
	}
	select {
	case <-p.stopping: // nothing may follow the last snapshot
		<-p.turn
		return ErrStopped
	default:
		return p.await(p.begin(p.out.printing(caption)))
	}
}

// Stop prints the last snapshot and closes the destination. Call it once. An error
// means that something was not written, and has been told on standard error.
func (p *Printer) Stop() error {
	if p == nil {
		return nil
	}
	close(p.stopping)
	p.ticking.Wait()
	err := p.takeTurn(nil)
	if err == nil {
		p.out.last = true
		last := p.out.printing("")
		if p.plan.NoShutdown {
			last = p.out.flush
		}
		err = p.await(p.begin(last))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		p.out.abandon()
		go func() {
			p.turn <- struct{}{}
			_ = p.out.close() // the stall is the error
		}()
		return err
	}
	p.turn <- struct{}{} // for good
	if closeErr := p.out.close(); err == nil && closeErr != nil {
		return p.fail(closeErr)
	}
	if err == nil {
		tellEach(p.out.shortfall())
	}
	return err
}

// A step is the part of a print that may block. It calls took whenever the
// destination takes something.
type step func(took func()) error

// begin runs a step in the background, and then gives up the caller's turn.
func (p *Printer) begin(run step) <-chan error {
	done := make(chan error, 1)
	p.progress.Store(clock.Now())
	p.stepping.Store(true)
	limit := stallTimeout
	go func() {
		watch := time.AfterFunc(limit, func() { _ = p.stalled(limit) })
		err := run(func() {
			p.progress.Store(clock.Now())
			watch.Reset(limit)
		})
		watch.Stop()
		if err != nil {
			err = p.fail(err)
		}
		p.stepping.Store(false)
		<-p.turn
		done <- err
	}()
	return done
}

// takeTurn waits for the print under way, for as long as that makes progress.
func (p *Printer) takeTurn(stopped <-chan struct{}) error {
	for {
		select {
		case p.turn <- struct{}{}:
			return nil
		case <-stopped:
			return ErrStopped
		case <-time.After(max(p.timeLeft(), time.Millisecond)):
			if p.stepping.Load() && p.timeLeft() <= 0 {
				return p.stalled(stallTimeout)
			}
		}
	}
}

func (p *Printer) await(done <-chan error) error {
	for p.timeLeft() > 0 || len(done) > 0 {
		select {
		case err := <-done:
			return err
		case <-time.After(p.timeLeft()):
		}
	}
	return p.stalled(stallTimeout)
}

func (p *Printer) timeLeft() time.Duration {
	return stallTimeout - time.Duration(clock.Now()-p.progress.Load())
}

func (p *Printer) stalled(limit time.Duration) error {
	return p.fail(fmt.Errorf("it has taken nothing for %v: %w", limit, os.ErrDeadlineExceeded))
}

// fail returns the error for a cause, and tells the first one.
func (p *Printer) fail(cause error) error {
	err := fmt.Errorf("cannot print the counters to %s: %w", p.out.name, cause)
	p.told.Do(func() {
		Tell(fmt.Sprintf("spindle: %v; counts that it has not taken by the exit are lost", err))
	})
	return err
}
