package par

import (
	"cmp"
	"context"
	"iter"
	"sync"
	"time"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/measure/span"
)

// These are guesses. The documentation of ForEachSeq states the bounds that follow.
const (
	batchTime      = 200 * time.Microsecond // what a batch should take
	itemsPerWorker = 8                      // that are read ahead
)

type transform[T, R any] func(context.Context, T) (R, error)

// A delivery says what becomes of a stream's results.
type delivery int

const (
	discarded delivery = iota
	inOrder
	whenReady
)

// A batch is the reader's while it is in todo, then one processor's, and the
// consumer's once it is done.
type batch[T, R any] struct {
	items   []T
	results []R
	done    bool
}

// A stream has three stages. The reader, a goroutine, ranges over the items. The
// processors, one task for each worker at most, transform them. The consumer, who
// is the caller, takes the results.
//
// The reader is not the caller, since results must flow while the sequence blocks,
// and not a task, since that would block a worker. It adds each item to the last
// batch in todo, which a processor may take at any time. So batches grow only while
// every processor is busy.
type stream[T, R any] struct {
	ctx     context.Context // done after a failure, and when the consumer leaves
	f       transform[T, R]
	how     delivery
	team    engine.Team
	outcome outcome
	start   *span.Path // of every item
	paths   span.Meeting

	width, maxBatch, ahead int  // the most processors, items in a batch, and items held
	onGoroutines           bool // the processors are no tasks

	mu         sync.Mutex // guards the rest
	todo       []*batch[T, R]
	deliveries []*batch[T, R] // in the order in which the consumer gets them
	held       int            // items that have been read and not yet consumed
	batchLen   int
	reading    bool
	processors int // that have been started and have not ended
	running    int // those of them that are no longer queued
	busy       int // those of them that have a batch

	room     condition // for the reader
	work     condition // for processors
	progress condition // for the consumer
}

// flow runs a stream, until the items end, something fails or consume returns false.
func flow[T, R any](ctx context.Context, items iter.Seq[T], f transform[T, R], how delivery, s settings, consume func(R) bool) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	team, inner, err := engine.NewTeam(ctx)
	if err != nil {
		return err
	}
	defer team.Release()
	p := &stream[T, R]{f: f, how: how, team: team.Bounded(), start: span.Here(), batchLen: 1, reading: true, processors: 1}
	p.width, p.maxBatch = team.Label().Pool().Workers(), cmp.Or(s.grain, itemsPerWorker/2)
	if p.onGoroutines = s.limit > 0; p.onGoroutines {
		p.width, p.maxBatch = s.limit, cmp.Or(s.grain, 1)
	}
	p.ahead = int(min(2*float64(p.width)*float64(p.maxBatch), 1<<30))
	p.ctx, p.outcome.cancel = team.Context(inner)
	defer p.outcome.cancel(nil)
	p.startProcessor(true)
	defer context.AfterFunc(p.ctx, p.wakeAll)()
	go p.outcome.watch(team.Label(), func() error { return p.read(ctx, items) }, p.endReading)

	defer func() { // also if consume panics
		p.outcome.cancel(nil)
		p.awaitStages()
		p.paths.Leave()
		if failure := p.outcome.claim(); failure != nil {
			err = failure
		}
	}()
	return p.deliver(consume)
}

// wakeAll lets every stage see that ctx is done.
func (p *stream[T, R]) wakeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.room.wakeAll()
	p.work.wakeAll()
	p.progress.wakeAll()
}

// awaitStages waits until the reader and the processors have ended.
func (p *stream[T, R]) awaitStages() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.reading || p.running > 0 {
		p.progress.wait(&p.mu)
	}
}

func (p *stream[T, R]) stopped() bool { return p.ctx.Err() != nil }

// read is the reader.
func (p *stream[T, R]) read(given context.Context, items iter.Seq[T]) error {
	for item := range items {
		if !p.add(item) {
			break
		}
	}
	// A sequence that watches the caller's context may have ended early, and before Go has cancelled ours.
	return cmp.Or(context.Cause(p.ctx), context.Cause(given))
}

// add queues an item, waits until there is room for another, and reports whether
// that is wanted.
func (p *stream[T, R]) add(item T) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.todo) == 0 || len(p.todo[len(p.todo)-1].items) >= p.batchLen {
		p.todo = append(p.todo, &batch[T, R]{items: make([]T, 0, p.batchLen)})
		p.work.wakeOne()
	}
	last := p.todo[len(p.todo)-1]
	last.items = append(last.items, item)
	p.held++
	for p.held >= p.ahead && !p.stopped() {
		p.room.wait(&p.mu)
	}
	return !p.stopped()
}

func (p *stream[T, R]) endReading() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reading = false
	p.work.wakeAll()
	p.progress.wakeOne()
}

// deliver is the consumer. It returns an error only if items are left over.
func (p *stream[T, R]) deliver(consume func(R) bool) error {
	for consumed := 0; ; {
		b, err := p.nextDelivery(consumed)
		if b == nil {
			return err
		}
		for _, result := range b.results {
			if p.stopped() {
				return context.Cause(p.ctx)
			}
			if !consume(result) {
				return nil
			}
		}
		consumed = len(b.results)
	}
}

// nextDelivery makes room for the items that were consumed, and waits for a batch
// of results. It returns nil when none will come.
func (p *stream[T, R]) nextDelivery(consumed int) (*batch[T, R], error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.release(consumed)
	for {
		switch {
		case !p.reading && p.held == 0:
			return nil, nil
		case p.stopped():
			return nil, context.Cause(p.ctx)
		case len(p.deliveries) > 0 && p.deliveries[0].done:
			return popFirst(&p.deliveries), nil
		}
		p.progress.wait(&p.mu)
	}
}

// release lets the reader replace n items. The caller holds mu.
func (p *stream[T, R]) release(n int) {
	p.held -= n
	p.room.wakeOne()
}
