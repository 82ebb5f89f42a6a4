package top

import (
	"context"
	"time"
)

// A Source is where counters come from.
type Source interface {
	// Poll returns the latest interval, or nil if there is nothing new.
	Poll(context.Context) (*Interval, error)
}

// A State is all that a frame shows.
type State struct {
	Title    string
	Interval *Interval     // nil until the first sample
	Silence  time.Duration // since the latest sample, if that is unusually long
	Problem  string        // of the latest poll
}

// stalledAfter is how many periods without a sample are worth a word.
const stalledAfter = 3

// Watch polls until ctx is done, and then closes the channel. That holds only the
// latest state, so a slow terminal never holds up the source.
func Watch(ctx context.Context, source Source, period time.Duration, state State) <-chan State {
	states := make(chan State, 1)
	states <- state
	go func() {
		defer close(states)
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for latest := time.Now(); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			interval, err := source.Poll(ctx)
			if ctx.Err() != nil && interval == nil {
				return
			}
			if state.Problem, state.Silence = "", 0; err != nil {
				state.Problem = err.Error()
			}
			if interval != nil {
				state.Interval, latest = interval, time.Now()
			} else if silence := time.Since(latest); silence >= max(stalledAfter*period, time.Second) {
				state.Silence = silence
			}
			select {
			case <-states:
			default:
			}
			states <- state
		}
	}()
	return states
}
