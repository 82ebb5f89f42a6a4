package par

import "fmt"

// An Option adjusts one loop or sequence. Calls inside its functions are not affected.
type Option interface{ apply(*settings) error }

type settings struct{ grain, limit int }

// A Grain is a fixed length for the pieces of a loop, as in par.For(ctx, n, body, par.Grain(64)).
// Each piece starts at a multiple of the grain, and only the last is shorter. With 0, the default,
// the loop sizes its pieces by timing them.
//
// For a sequence it is the most items that travel together, of which two batches are read
// ahead for each worker. That suits many cheap items.
type Grain int

func (g Grain) apply(s *settings) error {
	if s.grain = int(g); g < 0 {
		return fmt.Errorf("a negative grain, %d; use 0 to let the loop choose", g)
	}
	return nil
}

// Limit has up to n functions run at once, from the start, whether they block or compute, and however
// many workers there are. It is for I/O: the functions run on goroutines, in the order of the items.
// Without it about one runs for each worker.
func Limit(n int) Option { return limit(n) }

type limit int

func (n limit) apply(s *settings) error {
	if s.limit = int(n); n < 1 {
		return fmt.Errorf("a limit of %d; give 1 or more, or leave the option out", n)
	}
	return nil
}

func settingsOf(call string, opts []Option) (settings, error) {
	if len(opts) == 0 {
		return settings{}, nil
	}
	var s settings
	for _, opt := range opts {
		if opt == nil {
			return s, fmt.Errorf("par: %s with a nil Option", call)
		}
		if err := opt.apply(&s); err != nil {
			return s, fmt.Errorf("par: %s with %w", call, err)
		}
	}
	return s, nil
}
