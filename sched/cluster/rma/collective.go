package rma

import (
	"cmp"
	"context"
	"errors"
	"math/bits"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

const (
	lockAllCall   = "CollectiveLockAll"
	flushAllCall  = "CollectiveFlushAll"
	unlockAllCall = "CollectiveUnlockAll"
)

// CollectiveLockAll gives every locality a shared epoch on all of them, for the price
// of one reduction. It waits for exclusive epochs and keeps them out, as LockAll does.
// It does not keep them out while it waits for a locality that has yet to call it.
//
// A window's collectives take their turn among those of package cluster, by the rules
// of [cluster.Barrier]: one task of each locality calls them all in the same order.
func (w *Window[T]) CollectiveLockAll(ctx context.Context) (*Epoch[T], error) {
	e := &epoch{window: w.window, end: w.size, mode: Shared, forAll: true}
	if w.isFreed() {
		return nil, w.wrap(lockAllCall, ErrFreed)
	}
	group := w.engine.From(ctx)
	err := w.part.loss() // a call that is bound to fail must not leave the part locked
	if err == nil {
		err = e.register()
	}
	if err != nil {
		return nil, wrapCollective(group.Agree(ctx, w.call(lockAllCall), err))
	}
	var c contention
	err = e.tryTogether(ctx, group)
	if errors.Is(err, collective.ErrRetry) {
		c.begin(w.gauge)
		e.releaseOwn()
		err = e.acquireTogether(ctx, group)
	}
	if c.end(err == nil); err != nil {
		if errors.Is(err, mesh.ErrLost) {
			w.part.abandonForAll(err) // others may have been told that they have it
		}
		e.releaseOwn()
		e.unregister()
		return nil, wrapCollective(err)
	}
	w.gauge.acquire()
	return &Epoch[T]{e, w.format}, nil
}

// tryTogether has each locality lock its own part on behalf of all. One that has yet
// to come may first want an exclusive lock. So whoever finds its part taken, or is
// asked for it before the verdict, sends all back with ErrRetry.
func (e *epoch) tryTogether(ctx context.Context, group *collective.Group) error {
	ctx, withdraw := context.WithCancelCause(ctx)
	defer withdraw(nil)
	e.part.holdForAll(e.ticket, func() { withdraw(collective.ErrRetry) })
	defer e.part.holdForAll(e.ticket, nil)

	busy, err := e.try(ctx, e.rank, e.rank+1)
	if err == nil && busy == e.rank {
		err = collective.ErrRetry
	}
	_, err = group.Run(ctx, collective.Call{What: e.call(lockAllCall), Err: err, Tentative: true})
	return err
}

// acquireTogether is [epoch.acquire] with reductions for messages. It locks nothing
// until all have come.
func (e *epoch) acquireTogether(ctx context.Context, group *collective.Group) error {
	var err error // of this locality, for the next collective to tell
	for from := 0; ; {
		if err := group.Agree(ctx, e.call(lockAllCall), err); err != nil || from == e.size {
			return err
		}
		lowest := e.size
		if e.rank >= from {
			var busy int
			if busy, err = e.try(ctx, e.rank, e.rank+1); busy == e.rank {
				lowest = busy
			}
		}
		var agreed []byte
		agreed, err = group.Run(ctx, collective.Call{
			What: e.call(lockAllCall), Value: wire.AppendInt(nil, lowest), Err: err,
			Combine: collective.Numbers(func(a, b int) int { return min(a, b) }),
		})
		switch lowest = wire.Read(agreed).Int(); {
		case err != nil || lowest >= e.size:
			return err
		case e.rank > lowest:
			e.releaseOwn()
		case e.rank == lowest:
			err = e.queueForAll(ctx, group)
		}
		from = lowest + 1
	}
}

// queueForAll waits for the locality's own lock while the others are in the next
// collective. If that fails meanwhile, the lock is no longer wanted.
func (e *epoch) queueForAll(ctx context.Context, group *collective.Group) error {
	ctx, stop := group.UntilNextFails(ctx)
	defer stop()
	return e.queue(ctx, e.rank)
}

func (e *epoch) releaseOwn() { e.release(e.rank, e.rank+1) }

// CollectiveFlushAll completes the operations of the epochs that all localities call
// it on, which may be of any kind. When it returns, those of every locality are complete.
//
// A locality that has written to few targets has them acknowledge. One that has written
// to many adds to a reduction that tells each target how many batches to expect.
func (e *Epoch[T]) CollectiveFlushAll(ctx context.Context) error {
	if e.isFreed() {
		return e.wrap(flushAllCall, ErrFreed)
	}
	e.linksMu.Lock()
	defer e.linksMu.Unlock()
	if err := e.checkOpen(); err != nil {
		return e.refuse(ctx, flushAllCall, err)
	}
	return e.flushTogether(ctx, flushAllCall)
}

// CollectiveUnlockAll is CollectiveFlushAll, and then ends an epoch of
// [Window.CollectiveLockAll].
//
// If it fails, the epoch ends too. But others may not have finished writing, so the
// window then refuses exclusive epochs for good.
func (e *Epoch[T]) CollectiveUnlockAll(ctx context.Context) error {
	if e.isFreed() {
		return e.wrap(unlockAllCall, ErrFreed)
	}
	e.linksMu.Lock()
	defer e.linksMu.Unlock()
	if err := e.checkOpen(); err != nil {
		return e.refuse(ctx, unlockAllCall, err)
	}
	if !e.forAll {
		return e.refuse(ctx, unlockAllCall, errors.New("this epoch is not collective; end it with Unlock"))
	}
	e.ended = true
	defer e.close()
	err := e.flushTogether(ctx, unlockAllCall)
	if err != nil {
		e.part.abandonForAll(err)
	}
	e.releaseOwn()
	return err
}

// refuse tells the other localities of a mistake. It needs linksMu, and lets go of it meanwhile.
func (e *epoch) refuse(ctx context.Context, call string, err error) error {
	e.linksMu.Unlock()
	defer e.linksMu.Lock()
	return wrapCollective(e.engine.From(ctx).Agree(ctx, e.call(call), err))
}

// fewTargets is how many acknowledgements a locality asks for, at most. It keeps them
// within the log N messages that the second pass of a counting flush costs locality 0.
func fewTargets(size int) int { return max(2, bits.Len(uint(size-1))) }

// flushTogether needs linksMu, and lets go of it meanwhile.
func (e *epoch) flushTogether(ctx context.Context, call string) error {
	group := e.engine.From(ctx)
	flush := flushID{group.ID(), group.Next()}
	defer e.part.dropTallies(flush, e.engine.IsClosed)

	links := e.sortedLinks()
	var written []*link // a batch that fetches has its reply anyway
	for _, l := range links {
		if l.needsSending() && l.fetched == 0 && l.target != e.rank {
			written = append(written, l)
		}
	}
	if len(written) <= fewTargets(e.size) {
		written = nil
	}
	var sent counts
	var err error
	for _, l := range written {
		err = cmp.Or(err, e.host.post(l.target, countBatch, 0, append(e.body(uint64(flush.group), uint64(flush.turn)), l.batch...)))
		l.batch, l.tallied = l.batch[:0], flushID{}
		sent = append(sent, count{l.target, 1})
	}
	for _, l := range links {
		if l.needsSending() {
			e.send(l, 0)
		}
	}
	for _, l := range written {
		l.tallied = flush
	}
	err = cmp.Or(err, e.await(ctx, links))

	e.linksMu.Unlock()
	err = e.confirm(ctx, group, collective.Call{
		What: e.call(call), Turn: flush.turn, Value: sent.encode(), Err: err, Combine: addCounts, Share: shareCounts,
	})
	e.linksMu.Lock()
	if err != nil {
		return wrapCollective(err)
	}
	for _, l := range written {
		if l.tallied == flush {
			l.tallied = flushID{}
		}
	}
	return nil
}

// confirm returns when every locality has its replies, and the batches that were counted for it.
func (e *epoch) confirm(ctx context.Context, group *collective.Group, counting collective.Call) error {
	share, err := group.Run(ctx, counting)
	if err != nil || len(share) == 0 {
		return err
	}
	expected, err := decodeCounts(share)
	if len(expected) > 0 {
		err = e.part.awaitBatches(ctx, flushID{group.ID(), counting.Turn}, expected[0].batches)
	}
	return group.Agree(ctx, counting.What, err)
}
