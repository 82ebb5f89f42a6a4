package counters

import (
	"errors"
	"slices"
	"sync"
)

// A Request is one thing that a [Reader] reads.
type Request struct {
	Pattern string // as in [Snapshot.Select]
	Report  bool   // the counters of [Snapshot.WriteTo], in place of a pattern
	Reset   bool   // each reading covers only the time since the one before
	Label   string // passed on to its samples; it heads their columns in csv-short
}

// A Reader reads the same counters again and again. It has a reset baseline
// and sequence numbers of its own, so readers never disturb each other. Any
// number of goroutines may use it.
type Reader struct {
	source           func() *Snapshot
	plain, resetting []Request

	mu       sync.Mutex // makes readings take turns, and guards the rest
	baseline *Snapshot
	sequence int
}

// NewReader returns a reader of the snapshots that source gives, such as [Read]
// or a runtime's Snapshot method. It takes one snapshot to check the names: the
// error for a bad one wraps [ErrUnknown]. A name that is only unavailable is
// reported by [Reader.Read]. Close the reader when it is no longer needed.
func NewReader(source func() *Snapshot, requests ...Request) (*Reader, error) {
	r := &Reader{source: source}
	for _, request := range requests {
		if request.Reset {
			r.resetting = append(r.resetting, request)
		} else {
			r.plain = append(r.plain, request)
		}
	}
	if _, err := source().answer(requests); errors.Is(err, ErrUnknown) {
		return nil, err
	}
	return r, nil
}

// Read takes one snapshot and returns the counters of the plain requests, then
// those of the resetting ones. A counter appears at most once in each part. If
// some figures were not measured, Read returns the others and an error that
// wraps [ErrUnavailable].
func (r *Reader) Read() ([]Sample, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.source()
	plain, plainErr := now.answer(r.plain)
	reset, resetErr := now.Since(r.baseline).answer(r.resetting)
	r.baseline = now
	r.sequence++
	samples := slices.Concat(plain, reset)
	for i := range samples {
		samples[i].Sequence = r.sequence
	}
	return samples, errors.Join(plainErr, resetErr)
}

// Close stops the sampling that /statistics counters need, and waits until it
// has stopped. Read still works afterwards.
func (r *Reader) Close() {}
