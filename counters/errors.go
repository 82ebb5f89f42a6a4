package counters

import (
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/text"
)

var (
	// ErrUnknown is wrapped by the error for a name that is malformed, or that
	// names a type, pool, worker, lock or task which the snapshot does not have.
	ErrUnknown = errors.New("unknown counter")

	// ErrUnavailable is wrapped by the error for a good name whose figure was
	// not measured, such as the CPU time of a worker that is not pinned.
	ErrUnavailable = errors.New("unavailable here")
)

// An absence is the reason why a good name has no figure. Every other reason
// for refusing a name is a fault of the name.
type absence string

func (a absence) Error() string { return string(a) }

const (
	errNoWorkers absence = "the snapshot covers no runtime, so it has no workers"
	errUntimed   absence = "the program was built with the tag notiming, which keeps no times and counts of tasks"
	errNoSpan    absence = "Since was given unrelated snapshots; take both with Read, or both from one runtime"
)

// refuse returns the error that a caller sees for a name.
func refuse(name string, reason error) error {
	if _, absent := errors.AsType[absence](reason); absent {
		return fmt.Errorf("counter %s is %w: %w", text.Quote(name), ErrUnavailable, reason)
	}
	return fmt.Errorf("%w %s: %w", ErrUnknown, text.Quote(name), reason)
}

// firstUnknown returns the first error that is for a bad name, or nil.
func firstUnknown(errs []error) error {
	for _, err := range errs {
		if errors.Is(err, ErrUnknown) {
			return err
		}
	}
	return nil
}
