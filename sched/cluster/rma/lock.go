package rma

import (
	"context"
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/wait"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
)

// A Mode says whom an epoch keeps out.
type Mode uint8

const (
	// Shared keeps out exclusive epochs.
	Shared Mode = iota + 1
	// Exclusive keeps out all others, but for those that do not check.
	Exclusive
	// NoCheck takes no lock and sends no message for one. It is the caller's promise
	// that nothing conflicts. Flushes and the unlock still complete the operations.
	NoCheck
)

// Lock opens an epoch on one locality, and returns when it has the lock. Waiters are
// served in order of arrival. If ctx is done first, nothing stays locked.
//
// As with any locks, a task that holds one and waits for another can deadlock. It
// cannot if it takes them in ascending order of locality, as the lock-alls do.
func (w *Window[T]) Lock(ctx context.Context, target int, mode Mode) (*Epoch[T], error) {
	if err := w.checkLocality(target); err != nil {
		return nil, w.wrap("Lock", err)
	}
	e, err := w.lock(ctx, target, target+1, mode)
	if err != nil {
		return nil, w.wrap(fmt.Sprint("Lock of locality ", target), err)
	}
	return &Epoch[T]{e, w.format}, nil
}

// LockAll opens an epoch on every locality. It is not a collective: it asks each
// of them. If all localities do that, use [Window.CollectiveLockAll].
func (w *Window[T]) LockAll(ctx context.Context, mode Mode) (*Epoch[T], error) {
	e, err := w.lock(ctx, 0, w.size, mode)
	if err != nil {
		return nil, w.wrap("LockAll", err)
	}
	return &Epoch[T]{e, w.format}, nil
}

func (w *window) lock(ctx context.Context, first, end int, mode Mode) (*epoch, error) {
	if mode < Shared || mode > NoCheck {
		return nil, fmt.Errorf("mode %d is not Shared, Exclusive or NoCheck", mode)
	}
	e := &epoch{window: w, first: first, end: end, mode: mode}
	if err := e.register(); err != nil {
		return nil, err
	}
	if mode == NoCheck {
		return e, nil
	}
	var c contention
	err := e.acquire(ctx, &c)
	if c.end(err == nil); err != nil {
		e.unregister()
		return nil, err
	}
	w.gauge.acquire()
	return e, nil
}

// acquire tries all locks at once, but waits only while it holds none above the
// one that it waits for. So lock-alls cannot form a cycle through the exclusive
// lockers that queue between them, and each wait gains at least one lock for good.
func (e *epoch) acquire(ctx context.Context, c *contention) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for from := e.first; from < e.end; {
		busy, err := e.try(ctx, from, e.end)
		if err == nil && busy < e.end {
			c.begin(e.gauge)
			e.release(busy+1, e.end)
			err = e.queue(ctx, busy)
		}
		if err != nil {
			e.release(e.first, e.end)
			return err
		}
		from = busy + 1
	}
	return nil
}

// try asks for locks without waiting. It returns the lowest that is taken, or else end.
func (e *epoch) try(ctx context.Context, first, end int) (busy int, err error) {
	requests := make([]*request, 0, end-first)
	for target := first; target < end; target++ {
		requests = append(requests, e.host.ask(&request{to: target}, tryLock, e.body(e.ticket, uint64(e.mode))))
	}
	busy = end
	for _, r := range requests {
		if err == nil {
			if err = collective.Wait(ctx, &r.done, replyWait); err == nil {
				err = r.err
			}
		}
		if errors.Is(err, errBusy) {
			busy, err = min(busy, r.to), nil
		} else if err != nil {
			e.host.take(r.number, r.to)
		}
	}
	return busy, err
}

// queue waits for one lock. After an error the caller must release it all the same.
func (e *epoch) queue(ctx context.Context, target int) error {
	r := &request{to: target, waiter: wait.NewWaiter[struct{}](wait.Current())}
	e.host.ask(r, queueLock, e.body(e.ticket, uint64(e.mode)))
	if !r.waiter.ParkContext(ctx, e.gauge, func() bool { return e.host.take(r.number, r.to) != nil }) {
		return context.Cause(ctx)
	}
	return r.err
}

// release gives up locks and claims, whether or not it has them. It needs no
// reply, since whatever the epoch sends next arrives after it.
func (e *epoch) release(first, end int) {
	for target := first; target < end; target++ {
		_ = e.host.post(target, runBatch, 0, e.body(e.ticket, 0)) // a lost locality has no lock
	}
}
