package rma

import (
	"context"
	"errors"
	"fmt"

	"github.com/spindle/spindle/sched/cluster/internal/collective"
)

// Put writes values to the target, from an offset on.
func (e *Epoch[T]) Put(target, offset int, values ...T) error {
	return e.wrap("Put", e.add(target, step{op: Replace, offset: offset, count: len(values)}, values, nil))
}

// Get fills into from the target, from an offset on.
func (e *Epoch[T]) Get(target, offset int, into []T) error {
	store := func(at int, data []byte) {
		for i := range len(data) / e.format.width {
			into[at+i] = e.format.at(data, i)
		}
	}
	return e.wrap("Get", e.add(target, step{op: NoOp, offset: offset, count: len(into)}, nil, store))
}

// Accumulate combines values with the target's elements, from an offset on.
func (e *Epoch[T]) Accumulate(target, offset int, op Op, values ...T) error {
	if !e.format.allows(op) {
		return e.wrap("Accumulate", badOp(op))
	}
	return e.wrap("Accumulate", e.add(target, step{op: op, offset: offset, count: len(values)}, values, nil))
}

// FetchAndOp combines a value with one element, and stores in old what that was before.
func (e *Epoch[T]) FetchAndOp(target, offset int, op Op, value T, old *T) error {
	if !e.format.allows(op) {
		return e.wrap("FetchAndOp", badOp(op))
	}
	return e.wrap("FetchAndOp", e.addFetch(target, offset, op, old, value))
}

// CompareAndSwap replaces one element by value if it has the bits of expected, and in
// any case stores in old what it was before. So a NaN can match, and -0 is not 0.
func (e *Epoch[T]) CompareAndSwap(target, offset int, expected, value T, old *T) error {
	return e.wrap("CompareAndSwap", e.addFetch(target, offset, swapIfEqual, old, expected, value))
}

func badOp(op Op) error {
	if op < Sum || op > NoOp {
		return fmt.Errorf("%d is not one of this package's operations", op)
	}
	return errors.New("operations on bits need a window of integers")
}

func (e *Epoch[T]) addFetch(target, offset int, op Op, old *T, values ...T) error {
	if old == nil {
		return errors.New("old is nil; give it a place for the result")
	}
	return e.add(target, step{op: op, offset: offset, count: 1}, values, func(_ int, data []byte) { *old = e.format.at(data, 0) })
}

// add queues an operation in steps that fit a batch. store, unless it is nil, is
// given the old elements of each step, with the place of its first in the operation.
func (e *Epoch[T]) add(target int, whole step, values []T, store func(at int, data []byte)) error {
	e.linksMu.Lock()
	defer e.linksMu.Unlock()
	if err := e.checkTarget(target); err != nil {
		return err
	}
	if err := checkRange(whole.offset, whole.count, e.lengths.of(target)); err != nil {
		return fmt.Errorf("%w on locality %d", err, target)
	}
	l, width := e.link(target), e.format.width
	for done := 0; done < whole.count; {
		if err := e.makeRoom(l); err != nil {
			return err
		}
		at, count := done, min(whole.count-done, batchBytes/width)
		l.batch = step{whole.op, store != nil, whole.offset + at, count}.appendTo(l.batch)
		if whole.op == swapIfEqual {
			l.batch = e.format.append(l.batch, values...)
		} else if whole.op != NoOp {
			l.batch = e.format.append(l.batch, values[at:at+count]...)
		}
		if store != nil {
			l.results = append(l.results, result{count * width, func(data []byte) { store(at, data) }})
			l.fetched += count * width
		}
		if done += count; len(l.batch)+l.fetched >= batchBytes {
			e.send(l, 0)
		}
	}
	return nil
}

// makeRoom lets a slow target slow the origin. It needs no context, since a target
// answers a batch without waiting for anything, or else is lost.
func (e *epoch) makeRoom(l *link) error {
	for l.settle(); len(l.inFlight) >= batchesInFlight; l.settle() {
		oldest := l.inFlight[0].request
		e.linksMu.Unlock()
		_ = collective.Wait(context.Background(), &oldest.done, replyWait) // that context is never done
		e.linksMu.Lock()
		if err := e.checkOpen(); err != nil {
			return err
		}
	}
	return l.err
}
