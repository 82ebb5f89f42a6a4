package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// A launcher cannot tell whether a process had joined when it exited. So it leaves the
// first exit in a file beside the rendezvous file, which only those that are still joining
// read. One that gives up for it leaves a second file.
const exitSuffix, abandonedSuffix = ".exit", ".abandoned"

var errEarlyExit = errors.New("before the job had started")

// ReportExit tells the localities that are joining that one has ended, and how.
func ReportExit(rendezvous, how string) error {
	return writePrivate(rendezvous+exitSuffix, []byte(how))
}

// Abandoned reports whether a locality has given up joining because of [ReportExit].
func Abandoned(rendezvous string) bool {
	_, err := os.Stat(rendezvous + abandonedSuffix)
	return err == nil
}

// WatchExits returns a context that is cancelled if the launcher reports an exit. Call
// stop with the outcome of joining. It returns the exit in place of the error that this has caused.
func WatchExits(parent context.Context, id Identity) (_ context.Context, stop func(error) error) {
	ctx, cancel := context.WithCancelCause(parent)
	var watching sync.WaitGroup
	watching.Go(func() {
		for start := time.Now(); id.Rendezvous != "" && pause(ctx, start); {
			if how, err := readPlainFile(id.Rendezvous + exitSuffix); err == nil {
				cancel(fmt.Errorf("%s %w", how, errEarlyExit))
			}
		}
	})
	return ctx, func(err error) error {
		cancel(nil)
		if watching.Wait(); !errors.Is(err, errEarlyExit) {
			return err
		}
		_ = writePrivate(id.Rendezvous+abandonedSuffix, nil) // this locality's own failure says it too
		return context.Cause(ctx)
	}
}
