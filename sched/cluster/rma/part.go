package rma

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/spindle/spindle/internal/wait"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
)

// A part is one locality's share of a window, as a target. It is served by the
// mesh's handler, or for that locality's own epochs by their tasks.
type part struct {
	host *host

	mu     sync.Mutex // makes each batch atomic
	memory memory     // nil once freed
	queue  queue

	forAll     holder // the local hold that stands for every locality's, if any
	onConflict func() // called when a claim has to wait, if set

	tallies map[flushID]tally // of batches that got no reply, by collective flush
	tallied *wait.Signal      // that collective flushes wait for, if any does
	lost    error             // the first loss
}

// A flushID names a collective flush on every locality. It is never the zero value.
type flushID struct {
	group collective.GroupID
	turn  collective.Turn
}

type tally struct {
	batches int
	err     error
}

func newPart(h *host, m memory) *part {
	answer := func(to asker, err error) { h.answer(to, nil, err) }
	return &part{host: h, memory: m, queue: queue{answer: answer, held: map[holder]Mode{}}, tallies: map[flushID]tally{}}
}

func (p *part) lock(c claim, mayWait bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.memory == nil {
		p.queue.answer(c.from, ErrFreed)
	} else if p.queue.add(c, mayWait) && p.onConflict != nil {
		p.onConflict()
	}
}

// run applies a batch, and then releases a hold.
func (p *part) run(from asker, batch []byte, release holder) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fetched, err := p.apply(batch)
	if release.ticket != 0 {
		p.queue.release(release)
	}
	p.host.answer(from, fetched, err)
}

// count applies a batch that wants no reply.
func (p *part) count(flush flushID, batch []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := p.apply(batch)
	t := p.tallies[flush]
	p.tallies[flush] = tally{t.batches + 1, cmp.Or(t.err, err)}
	p.wakeFlush()
}

func (p *part) apply(batch []byte) (fetched []byte, err error) {
	if p.memory == nil {
		return nil, ErrFreed
	}
	return p.memory.apply(batch)
}

func (p *part) wakeFlush() {
	if p.tallied != nil {
		p.tallied.Set()
		p.tallied = nil
	}
}

// awaitBatches waits until so many batches of a collective flush have been applied.
func (p *part) awaitBatches(ctx context.Context, flush flushID, batches int) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.tallies[flush].batches < batches && p.lost == nil && err == nil {
		if p.memory == nil {
			return ErrFreed
		}
		if p.tallied == nil {
			p.tallied = new(wait.Signal)
		}
		tallied := p.tallied
		p.mu.Unlock()
		err = collective.Wait(ctx, tallied, replyWait)
		p.mu.Lock()
	}
	return cmp.Or(err, p.lost, p.tallies[flush].err)
}

// dropTallies also drops what has come late for earlier flushes that failed.
func (p *part) dropTallies(upTo flushID, isClosed func(collective.GroupID) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.tallies, func(flush flushID, _ tally) bool {
		return flush.group == upTo.group && flush.turn <= upTo.turn || isClosed(flush.group)
	})
}

func (p *part) loss() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lost
}

func (p *part) lose(rank int, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lost = cmp.Or(p.lost, cause)
	p.wakeFlush()
	cause = fmt.Errorf("the lock is held by a locality that cannot unlock it: %w", cause)
	p.queue.abandon(p.forAll, cause)
	p.queue.lose(rank, cause)
}

// holdForAll says which ticket's hold depends on every locality.
func (p *part) holdForAll(ticket uint64, onConflict func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forAll, p.onConflict = holder{p.host.mesh.Rank(), ticket}, onConflict
}

func (p *part) abandonForAll(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue.abandon(p.forAll, fmt.Errorf("the lock is held by a collective epoch that failed to end: %w", cause))
}

// free makes sure that the memory is not touched again.
func (p *part) free() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.memory = nil
	p.wakeFlush()
	for _, c := range p.queue.waiting {
		p.queue.answer(c.from, ErrFreed)
	}
	p.queue.waiting = nil
}
