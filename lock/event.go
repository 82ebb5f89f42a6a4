package lock

import (
	"context"

	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
	"github.com/spindle/spindle/internal/wait"
)

// An Event happens once, and any number of tasks and goroutines can wait for
// it. The zero value has not happened, and an Event must not be copied after
// first use.
//
// Waiting for an event is not contention. It is reported under /waits, by the
// event's name or else by the file and line of the first Wait that had to wait.
type Event struct {
	signal wait.Signal
	name   signalName
	paths  span.Meeting
}

// NewEvent returns an event that has not happened. If it is given a name, it
// reports under /waits/...@name.
func NewEvent(name ...string) *Event { return withName(new(Event), name) }

// SetName names the event. Call it once, before the first Wait; it panics if
// the event already reports under a name. The empty name leaves it unnamed.
func (e *Event) SetName(name string) { e.name.set("an event", name) }

// Set makes the event happen. What the caller did before is visible to every
// Wait that returns nil. Later calls do nothing.
func (e *Event) Set() {
	if !e.IsSet() {
		e.paths.Arrive()
		e.signal.Set()
	}
}

// Done returns a channel that is closed once the event has happened, for use in a
// select. Every call returns the same one. A task that waits on it blocks as on any
// Go channel, and is not counted under /waits.
func (e *Event) Done() <-chan struct{} { return e.signal.Done() }

// IsSet reports whether the event has happened.
func (e *Event) IsSet() bool { return e.signal.IsSet() }

// Wait returns nil once the event has happened, even if ctx is done as well.
// If ctx is done first, it returns [context.Cause].
func (e *Event) Wait(ctx context.Context) error {
	needContext(ctx, "Event.Wait")
	if e.IsSet() {
		e.paths.Leave()
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	caller := wait.Current()
	waiting := e.name.beginWait(caller)
	err := e.signal.Wait(ctx, caller)
	waiting.End(clock.Now())
	e.paths.Leave()
	return err
}
