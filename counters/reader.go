package counters

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spindle/spindle/internal/measure/punctual"
)

// A Request is one thing that a [Reader] reads.
type Request struct {
	Pattern  string // as in [Snapshot.Select]
	Report   bool   // the counters of [Snapshot.WriteTo], in place of a pattern
	Overview bool   // the report as a table shows it: with the collector and the ten task names that took the most time
	Reset    bool   // each reading covers only the time since the one before
	Label    string // passed on to its samples; it heads their columns in csv-short
}

// A Reader reads the same counters again and again. It has a reset baseline
// and sequence numbers of its own, so readers never disturb each other. Any
// number of goroutines may use it.
type Reader struct {
	source func() *Snapshot
	stop   func() // ends the sampling, and waits for that

	mu               sync.Mutex // makes readings and samplings take turns, and guards the rest
	plain, resetting []question
	statistics       []*statistic // of all the questions
	baseline         *Snapshot
	sequence         int
}

// NewReader returns a reader of the snapshots that source gives, such as [Read]
// or a runtime's Snapshot method. It takes one snapshot to check the names: the
// error for a bad one wraps [ErrUnknown]. A name that is only unavailable is
// reported by [Reader.Read].
//
// For /statistics counters the reader calls source from a goroutine of its own,
// until [Reader.Close]. It never makes two calls at once.
func NewReader(source func() *Snapshot, requests ...Request) (*Reader, error) {
	r := &Reader{source: source, stop: func() {}}
	for _, request := range requests {
		q, err := ask(request)
		if err != nil {
			return nil, err
		}
		if r.statistics = append(r.statistics, q.statistics...); request.Reset {
			r.resetting = append(r.resetting, q)
		} else {
			r.plain = append(r.plain, q)
		}
	}
	first := source()
	_, errs := answer(nil, view{first.open(), first}, slices.Concat(r.plain, r.resetting))
	if err := firstUnknown(errs); err != nil {
		return nil, err
	}
	if len(r.statistics) > 0 {
		r.startSampling(first)
	}
	return r, nil
}

// Read takes one snapshot and returns the counters of the plain requests, then
// those of the resetting ones. A counter appears at most once in each part. If
// some figures were not measured, Read returns the others and an error that
// wraps [ErrUnavailable].
func (r *Reader) Read() ([]Sample, error) { return r.Append(nil) }

// Append is [Reader.Read], but appends to samples. Whoever reads often can pass
// the last result cut to length 0, and so spare the memory of a new one.
func (r *Reader) Append(samples []Sample) ([]Sample, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, given := r.source(), len(samples)
	samples, errs := answer(samples, view{now.open(), now}, r.plain)
	if len(r.resetting) > 0 {
		var more []error
		samples, more = answer(samples, view{now.Since(r.baseline).open(), now}, r.resetting)
		r.baseline, errs = now.asBaseline(r.baseline), append(errs, more...)
	}
	for _, q := range r.resetting {
		restart(q.statistics)
	}
	r.sequence++
	for i := given; i < len(samples); i++ {
		samples[i].Sequence = r.sequence
	}
	return samples, errors.Join(errs...)
}

// Close stops the sampling that /statistics counters need, and waits until it
// has stopped. Read still works afterwards.
func (r *Reader) Close() { r.stop() }

func (r *Reader) startSampling(first *Snapshot) {
	now := time.Now()
	restart(r.statistics) // checking the names was no reading
	for _, s := range r.statistics {
		s.start(first, now)
	}
	closing, done := make(chan struct{}), make(chan struct{})
	r.stop = sync.OnceFunc(func() {
		close(closing)
		<-done
	})
	wait := r.untilDue()
	go func() {
		defer close(done)
		for punctual.Sleep(wait, closing) {
			wait = r.sample()
		}
	}()
}

// sample gives one snapshot to all the statistics that are due, and returns the
// time until the next is.
func (r *Reader) sample() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, latest := time.Now(), r.source()
	for _, s := range r.statistics {
		if !s.due.After(now) {
			s.sample(latest, now)
		}
	}
	return r.untilDue()
}

func (r *Reader) untilDue() time.Duration {
	return time.Until(slices.MinFunc(r.statistics, func(a, b *statistic) int { return a.due.Compare(b.due) }).due)
}
