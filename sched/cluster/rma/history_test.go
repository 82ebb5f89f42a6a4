package rma

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched/cluster"
)

// Each locality has three cells. Exclusive epochs write the same value to the first
// two, with a flush in between. The third is a counter, for the atomics.
const (
	leftCell = iota
	rightCell
	counterCell
	cells

	historySize = 4 // localities
)

type eventKind int

const (
	swapPair  eventKind = iota // on Target; Seen is its old pair
	readPairs                  // on the localities from Target on
	fetchAdd
	swap
	compareSwap
	add // sees nothing
)

// An event is what a client did between two readings of a clock that all share.
type event struct {
	Kind            eventKind
	Target          int
	Value, Expected int64
	Seen            []int64
	Call, Return    int64
}

// A client does random things to a window, and keeps their history.
type client struct {
	ctx     context.Context
	window  *Window[int64]
	random  *rand.Rand
	now     func() int64
	history []event
	latest  [historySize]int64 // of each counter, so that some swaps find what they expect
}

func (c *client) value() int64 { return 1 + c.random.Int64N(1<<40) }

func (c *client) record(call int64, events ...event) {
	for _, e := range events {
		e.Call, e.Return = call, c.now()
		c.history = append(c.history, e)
	}
}

// update is atomic only by its lock. pause comes between its reads and its writes.
func (c *client) update(target int, mode Mode, pause func() error) error {
	call, value, seen := c.now(), c.value(), make([]int64, cells)
	e, err := c.window.Lock(c.ctx, target, mode)
	if err != nil {
		return err
	}
	err = errors.Join(e.Get(target, 0, seen), e.Flush(c.ctx, target), pause(),
		e.Put(target, leftCell, value), e.Flush(c.ctx, target),
		e.Put(target, rightCell, value, seen[counterCell]+value), e.Unlock(c.ctx))
	c.record(call, event{Kind: swapPair, Target: target, Value: value, Seen: seen[:counterCell]},
		event{Kind: fetchAdd, Target: target, Value: value, Seen: seen[counterCell:]})
	return err
}

// look reads one cell at a time, and so relies on the epoch's locks.
func (c *client) look(e *Epoch[int64], call int64) (err error) {
	seen := make([]int64, 2*(e.end-e.first))
	for i := range seen {
		err = errors.Join(err, e.Get(e.first+i/2, i%2, seen[i:i+1]), e.FlushAll(c.ctx))
	}
	c.record(call, event{Kind: readPairs, Target: e.first, Seen: seen})
	return err
}

func (c *client) atomic(e *Epoch[int64], target int) (err error) {
	call := c.now()
	done := event{Kind: fetchAdd + eventKind(c.random.IntN(3)), Target: target, Value: c.value(), Expected: c.latest[target], Seen: []int64{0}}
	switch done.Kind {
	case fetchAdd:
		err = e.FetchAndOp(target, counterCell, Sum, done.Value, &done.Seen[0])
	case swap:
		err = e.FetchAndOp(target, counterCell, Replace, done.Value, &done.Seen[0])
	default:
		err = e.CompareAndSwap(target, counterCell, done.Expected, done.Value, &done.Seen[0])
	}
	err = errors.Join(err, e.Flush(c.ctx, target))
	c.record(call, done)
	c.latest[target] = done.Seen[0]
	return err
}

func (c *client) step() error {
	call, target := c.now(), c.random.IntN(historySize)
	open := func() (*Epoch[int64], error) { return c.window.Lock(c.ctx, target, Shared) }
	switch c.random.IntN(5) {
	case 0, 1:
		return c.update(target, Exclusive, func() error { return nil })
	case 2:
		open = func() (*Epoch[int64], error) { return c.window.LockAll(c.ctx, Shared) }
	}
	e, err := open()
	if err != nil {
		return err
	}
	return errors.Join(c.look(e, call), c.atomic(e, target), c.atomic(e, target), e.Unlock(c.ctx))
}

// stepTogether writes to few targets or to many, so both kinds of flush occur, and mix.
func (c *client) stepTogether() error {
	call := c.now()
	e, err := c.window.CollectiveLockAll(c.ctx)
	if err != nil {
		return err
	}
	err = c.look(e, call)
	var adds []event
	call = c.now()
	for _, target := range c.random.Perm(historySize)[c.random.IntN(3):] {
		adds = append(adds, event{Kind: add, Target: target, Value: c.value()})
		err = errors.Join(err, e.Accumulate(target, counterCell, Sum, adds[len(adds)-1].Value))
	}
	err = errors.Join(err, e.CollectiveFlushAll(c.ctx))
	c.record(call, adds...)
	return errors.Join(err, c.atomic(e, c.window.rank), e.CollectiveUnlockAll(c.ctx))
}

// makeHistory is a collective that runs two clients on each locality, and returns all
// their events on locality 0. fault, which may spoil things, runs first.
func makeHistory(ctx context.Context, seed uint64, now func() int64, fault func(*client) error) (history []event, err error) {
	w, err := NewWindow(ctx, "history", make([]int64, cells))
	if err != nil {
		return nil, err
	}
	var (
		clients [2]*client
		errs    [2]error
		group   lock.WaitGroup
	)
	for i := range clients {
		clients[i] = &client{ctx: ctx, window: w, random: rand.New(rand.NewPCG(seed, uint64(2*w.rank+i))), now: now}
	}
	if err := errors.Join(fault(clients[0]), cluster.Barrier(ctx)); err != nil {
		return nil, err
	}
	for i, c := range clients {
		group.Go(func() {
			for step := 0; step < 24 && errs[i] == nil; step++ {
				if i == 0 && step%3 == 1 {
					errs[i] = c.stepTogether()
				} else {
					errs[i] = c.step()
				}
			}
		})
	}
	group.Wait()
	if err := errors.Join(errs[0], errs[1], w.Free(ctx)); err != nil {
		return nil, err
	}
	all, err := cluster.Gather(ctx, 0, append(clients[0].history, clients[1].history...))
	for _, events := range all {
		history = append(history, events...)
	}
	return history, err
}
