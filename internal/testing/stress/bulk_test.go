package stress

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
)

// A bulk is a node with many items, each of which only notes that it has run.
type bulk struct {
	*execution
	node  *node
	scope *scope
}

// A span is some of the items, and never none.
type span struct {
	*bulk
	lo, hi int
}

func (b *bulk) mark(item int) uint64 {
	b.items[item].Add(1)
	b.checkOpen(b.node, b.scope)
	return itemValue(item)
}

// rest returns the items after the first, in up to two parts.
func (s span) rest() (parts [2]span, n int) {
	middle := (s.lo + 2 + s.hi) / 2
	return [2]span{{s.bulk, s.lo + 1, middle}, {s.bulk, middle, s.hi}}, min(s.hi-s.lo-1, 2)
}

func (e *execution) bulk(n *node, r *record, at site) uint64 {
	all := span{&bulk{e, n, at.scope}, n.firstItem, n.firstItem + n.items}
	r.tasks = n.items
	switch n.op {
	case opTree:
		sched.Apply(at.t, tree, all)
	case opClosureTree:
		applyClosureTree(at.t, all)
	case opChain:
		sched.Apply(at.t, chain, all)
	case opFlat, opLockStorm:
		task := single
		if n.op == opLockStorm {
			task = singleLocked
		}
		for item := all.lo; item < all.hi; item++ {
			sched.Apply(at.t, task, span{all.bulk, item, item + 1})
		}
	case opForkTree:
		if r.tasks--; at.borrowed {
			r.slack = 1
		}
		return combine(n.ownValue(), forkTree(at.t, all))
	case opFutureTree:
		total := futureTree(at.t, all)
		if r.tasks, r.dropped, r.partial = total.futures, total.dropped, total.dropped > 0; r.partial {
			return spoiled
		}
		return combine(n.ownValue(), total.sum)
	case opRange:
		r.tasks, r.slack = 0, loopSlack(n.items)
		var sum atomic.Uint64
		err := e.loop(at.ctx, n.items, func(lo, hi int) {
			part := uint64(0)
			for i := lo; i < hi; i++ {
				part += all.mark(all.lo + i)
			}
			sum.Add(part)
		})
		r.partial = err != nil
		return combine(e.gatherUnless(err, n, at), sum.Load())
	default:
		panic("no way to run " + n.op)
	}
	return n.ownValue()
}

func single(_ *sched.Task, s span) { s.mark(s.lo) }

func singleLocked(_ *sched.Task, s span) {
	s.locks.storm.Lock()
	defer s.locks.storm.Unlock()
	s.locks.stormEntries++
	if s.mark(s.lo); s.lo%512 == 0 {
		sched.Yield() // so that a crowd gathers
	}
}

func chain(t *sched.Task, s span) {
	s.mark(s.lo)
	if s.lo++; s.lo < s.hi {
		sched.Apply(t, chain, s)
	}
}

func tree(t *sched.Task, s span) {
	s.mark(s.lo)
	parts, n := s.rest()
	for _, part := range parts[:n] {
		sched.Apply(t, tree, part)
	}
}

func applyClosureTree(t *sched.Task, s span) {
	s.apply(t, func(t *sched.Task) {
		s.mark(s.lo)
		parts, n := s.rest()
		for _, part := range parts[:n] {
			applyClosureTree(t, part)
		}
	})
}

func forkTree(t *sched.Task, s span) uint64 {
	if s.hi-s.lo == 1 {
		return s.mark(s.lo)
	}
	middle := (s.lo + s.hi) / 2
	left, right := sched.Fork(t, forkTree, span{s.bulk, s.lo, middle}, span{s.bulk, middle, s.hi})
	return left + right
}

type futureTotal struct {
	sum              uint64
	futures, dropped int
}

func futureTree(t *sched.Task, s span) futureTotal {
	parts, n := s.rest()
	total := futureTotal{sum: s.mark(s.lo), futures: n}
	var futures [2]*sched.Future[futureTotal]
	for i, part := range parts[:n] {
		futures[i] = sched.Async(t, func(t *sched.Task) (futureTotal, error) { return futureTree(t, part), nil })
	}
	for i := n - 1; i >= 0; i-- {
		below, err := futures[i].Get(context.Background())
		if err != nil {
			total.dropped++
			if s.checkCause(s.scope.ctx, s.node, err); s.items[parts[i].lo].Load() > 0 {
				s.complain(s.node, "item %d ran, but its future has %v", parts[i].lo, err)
			}
		}
		total = futureTotal{total.sum + below.sum, total.futures + below.futures, total.dropped + below.dropped}
	}
	return total
}
