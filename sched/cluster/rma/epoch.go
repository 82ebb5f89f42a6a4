package rma

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/spindle/spindle/sched/cluster/internal/collective"
)

// An Epoch is access to a window on the localities that were locked, its targets, from
// the lock to the unlock. Many tasks may use one at once; a flush then covers them all.
//
// An operation is queued, and is complete once a flush of its target or the unlock has
// returned nil. One epoch's operations on a target take effect in order, and each is
// atomic for each element. Values are copied at once; results are stored by any later
// call on the epoch, so leave them alone until the operation is complete.
type Epoch[T Number] struct {
	*epoch
	format format[T]
}

type epoch struct {
	*window
	first, end int // the targets
	mode       Mode
	forAll     bool // opened by CollectiveLockAll
	ticket     uint64

	linksMu sync.Mutex // batches are posted under it, which keeps them in order
	links   map[int]*link
	ended   bool
}

// A link has the operations on one target that are not known to be complete.
type link struct {
	target int

	batch   []byte   // not yet sent
	results []result // that it fetches
	fetched int      // their bytes

	inFlight []sentBatch
	tallied  flushID // of the last batch that has gone without asking for a reply, until something confirms it
	err      error   // stays, so that no later flush hides it
}

type result struct {
	bytes int
	store func([]byte)
}

type sentBatch struct {
	*request
	results []result
	fetched int
}

func (e *epoch) register() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.freed || e.freeing:
		return ErrFreed
	case e.forAll && e.collective:
		return errors.New("the window's last collective epoch is still open")
	}
	e.epochs++
	e.collective = e.collective || e.forAll
	e.ticket, e.links = e.host.newSerial(), map[int]*link{}
	return nil
}

func (e *epoch) unregister() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.epochs--
	e.collective = e.collective && !e.forAll
}

func (e *epoch) close() {
	if e.mode != NoCheck {
		e.gauge.release()
	}
	e.unregister()
}

// checkOpen needs linksMu.
func (e *epoch) checkOpen() error {
	switch {
	case !e.ended:
		return nil
	case e.isFreed():
		return fmt.Errorf("%w: %w", ErrNoEpoch, ErrFreed)
	}
	return fmt.Errorf("%w: this one has been unlocked", ErrNoEpoch)
}

// checkTarget needs linksMu.
func (e *epoch) checkTarget(target int) error {
	if err := cmp.Or(e.checkOpen(), e.checkLocality(target)); err != nil {
		return err
	}
	if target < e.first || target >= e.end {
		return fmt.Errorf("%w: this one is on locality %d, not %d", ErrNoEpoch, e.first, target)
	}
	return nil
}

func (e *epoch) link(target int) *link {
	l := e.links[target]
	if l == nil {
		l = &link{target: target}
		e.links[target] = l
	}
	return l
}

// sortedLinks makes the error of several targets the same in every run.
func (e *epoch) sortedLinks() []*link {
	return slices.SortedFunc(maps.Values(e.links), func(a, b *link) int { return a.target - b.target })
}

func (l *link) needsSending() bool { return len(l.batch) > 0 || l.tallied != flushID{} }

// send posts the batch, and then releases a ticket unless that is 0. The reply
// vouches for all earlier batches too.
func (e *epoch) send(l *link, release uint64) {
	r := e.host.ask(&request{to: l.target}, runBatch, append(e.body(release, 0), l.batch...))
	l.inFlight = append(l.inFlight, sentBatch{r, l.results, l.fetched})
	l.batch, l.results, l.fetched, l.tallied = l.batch[:0], nil, 0, flushID{}
}

// settle stores the results of the replies that have come.
func (l *link) settle() {
	for ; len(l.inFlight) > 0 && l.inFlight[0].done.IsSet(); l.inFlight = l.inFlight[1:] {
		b := l.inFlight[0]
		l.inFlight[0] = sentBatch{}
		if b.err == nil && len(b.reply) != b.fetched {
			b.err = fmt.Errorf("from locality %d: %w", l.target, collective.ErrMalformed)
		}
		if b.err != nil {
			l.err = cmp.Or(l.err, b.err)
			continue
		}
		for _, r := range b.results {
			r.store(b.reply[:r.bytes])
			b.reply = b.reply[r.bytes:]
		}
	}
}

// await waits for the replies to what has been sent. It needs linksMu, and lets go of it meanwhile.
func (e *epoch) await(ctx context.Context, links []*link) (err error) {
	var requests []*request
	for _, l := range links {
		for _, b := range l.inFlight {
			requests = append(requests, b.request)
		}
	}
	e.linksMu.Unlock()
	for _, r := range requests {
		if err = collective.Wait(ctx, &r.done, replyWait); err != nil {
			break
		}
	}
	e.linksMu.Lock()
	for _, l := range links {
		l.settle()
		err = cmp.Or(err, l.err)
	}
	return err
}

// flush needs linksMu.
func (e *epoch) flush(ctx context.Context, links []*link) error {
	for _, l := range links {
		if l.needsSending() {
			e.send(l, 0)
		}
	}
	return e.await(ctx, links)
}

// Flush completes the epoch's operations on one target. If ctx is done first,
// they go on, and the next flush waits for them.
func (e *Epoch[T]) Flush(ctx context.Context, target int) error {
	e.linksMu.Lock()
	defer e.linksMu.Unlock()
	if err := e.checkTarget(target); err != nil {
		return e.wrap("Flush", err)
	}
	return e.wrap("Flush", e.flush(ctx, []*link{e.link(target)}))
}

// FlushAll is Flush for every target. It talks only to those with something to complete.
func (e *Epoch[T]) FlushAll(ctx context.Context) error {
	e.linksMu.Lock()
	defer e.linksMu.Unlock()
	if err := e.checkOpen(); err != nil {
		return e.wrap("FlushAll", err)
	}
	return e.wrap("FlushAll", e.flush(ctx, e.sortedLinks()))
}

// Unlock completes the operations and ends an epoch of [Window.Lock] or
// [Window.LockAll]. If ctx is done, the operations and the release are still sent,
// but it does not wait for them, and their results may be missing.
func (e *Epoch[T]) Unlock(ctx context.Context) error {
	e.linksMu.Lock()
	defer e.linksMu.Unlock()
	if err := e.checkOpen(); err != nil {
		return e.wrap("Unlock", err)
	}
	if e.forAll {
		return e.wrap("Unlock", errors.New("this epoch is collective; end it with CollectiveUnlockAll"))
	}
	e.ended = true
	defer e.close()
	if e.mode != NoCheck {
		for target := e.first; target < e.end; target++ {
			e.send(e.link(target), e.ticket)
		}
	}
	return e.wrap("Unlock", e.flush(ctx, e.sortedLinks()))
}
