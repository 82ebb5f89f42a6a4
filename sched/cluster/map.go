package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/sched"
)

// Map calls an action on each of the items, over all localities, and returns
// the results in order. It hands out pieces of the slice as workers become free, and
// sizes them by timing them, so uneven items and uneven machines balance. Items of one
// piece run one after another, so they must not wait for each other.
//
// The first failure cancels the rest, and is returned once they have ended. If the
// action is [Repeatable], the pieces of a lost locality are run again by the others.
// Otherwise that loss is a failure. Localities that were lost before get none.
func Map[A, R any](ctx context.Context, items []A, action *Action[A, R]) ([]R, error) {
	return mapOver(ctx, len(items), action, func(lo, hi int) []A { return items[lo:hi] })
}

// MapRange is [Map] over the indices from 0 up to n.
func MapRange[R any](ctx context.Context, n int, action *Action[int, R]) ([]R, error) {
	if n < 0 {
		return nil, fmt.Errorf("cluster: MapRange of %d items", n)
	}
	return mapOver(ctx, n, action, func(lo, hi int) []int {
		indices := make([]int, hi-lo)
		for i := range indices {
			indices[i] = lo + i
		}
		return indices
	})
}

func forEach[A, R any](f func(*sched.Task, A) (R, error)) func(*sched.Task, []A) ([]R, error) {
	return func(t *sched.Task, args []A) (results []R, err error) {
		ctx := t.Context()
		results = make([]R, len(args))
		for i := 0; i < len(args) && err == nil; i++ {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			results[i], err = f(t, args[i])
		}
		return results, err
	}
}

func mapOver[A, R any](ctx context.Context, count int, action *Action[A, R], args func(lo, hi int) []A) ([]R, error) {
	n, results := nodes.From(ctx), make([]R, count)
	// The Run ties the pieces to the caller's runtime, wherever they are started from.
	err := sched.Run(ctx, func(t *sched.Task) error {
		defer engine.Caller().Omit()
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		d := newDealer(n, count, engine.Workers(ctx), action.many.repeatable)
		d.cancel = cancel
		d.start = func(p piece, done func(error)) {
			action.many.start(ctx, n, p.rank, args(p.lo, p.hi), onlyThere, func(part []R, err error) {
				copy(results[p.lo:p.hi], part)
				done(err)
			})
		}
		// A task could not deal while this locality's workers are busy with their own pieces.
		return sched.Blocking(ctx, d.deal)
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// A piece is the items from lo up to hi, with where and when they were sent.
type piece struct {
	lo, hi, rank int
	sent         time.Time
	err          error
}

// A dealer hands out the pieces of one Map. One goroutine uses it.
type dealer struct {
	node       *node
	repeatable bool
	start      func(p piece, done func(error))
	cancel     context.CancelCauseFunc

	left    []piece // what is still to be handed out, last first
	items   int     // in left
	hands   []hand  // by locality
	workers int     // of all
	open    int     // pieces that are out
	ended   chan piece
}

type hand struct {
	workers, open int
	size          int64 // of its next piece
}

const maxPiece = 1 << 16

func newDealer(n *node, count, workersHere int, repeatable bool) *dealer {
	d := &dealer{node: n, repeatable: repeatable, items: count, left: []piece{{hi: count}}, hands: make([]hand, n.size)}
	for rank := range d.hands {
		d.hands[rank] = hand{workers: workersHere, size: 1}
		if rank != n.here {
			d.hands[rank].workers = n.workers[rank]
		}
		d.workers += d.hands[rank].workers
	}
	d.ended = make(chan piece, 2*d.workers) // so that no handler waits
	return d
}

func (d *dealer) deal() (failure error) {
	for d.fillAll(); d.open > 0; {
		p := <-d.ended
		h := &d.hands[p.rank]
		d.open, h.open = d.open-1, h.open-1
		lost, _ := errors.AsType[*LostError](p.err)
		switch {
		case failure != nil:
			if isPanic(p.err) && !isPanic(failure) {
				failure = errors.Join(failure, p.err)
			}
		case p.err == nil:
			// About half of the time was spent behind another piece.
			h.size = resized(int64(p.hi-p.lo), time.Since(p.sent)/2, maxPiece)
			for d.give(p.rank, 2) {
			}
		case d.repeatable && lost != nil && lost.Rank == p.rank && d.node.mesh.Err() == nil:
			d.left, d.items = append(d.left, p), d.items+p.hi-p.lo
			d.fillAll()
		default:
			failure = p.err
			d.cancel(failure)
		}
	}
	if d.items > 0 {
		return cmp.Or(failure, d.node.mesh.Err())
	}
	return failure
}

// fillAll gives every worker a piece before any gets a second.
func (d *dealer) fillAll() {
	for depth := 1; depth <= 2; depth++ {
		for gave := true; gave; {
			gave = false
			for rank := range d.hands {
				gave = d.give((d.node.here+rank)%len(d.hands), depth) || gave
			}
		}
	}
}

// give sends a locality a piece, unless it has depth for each worker. A second piece
// hides the round trip, but near the end it could wait while another locality idles.
func (d *dealer) give(rank, depth int) bool {
	h := &d.hands[rank]
	if d.items < d.workers {
		depth = 1
	}
	if d.items == 0 || h.open >= depth*h.workers || d.node.mesh.Lost(rank) != nil {
		return false
	}
	from := &d.left[len(d.left)-1]
	size := min(int(h.size), max(d.items/(4*d.workers), 1), from.hi-from.lo)
	p := piece{lo: from.lo, hi: from.lo + size, rank: rank, sent: time.Now()}
	if from.lo += size; from.lo == from.hi {
		d.left = d.left[:len(d.left)-1]
	}
	d.items, d.open, h.open = d.items-size, d.open+1, h.open+1
	// Sending may wait for room, which must not keep the others waiting.
	go d.start(p, func(err error) {
		p.err = err
		d.ended <- p
	})
	return true
}
