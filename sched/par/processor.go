package par

import (
	"context"
	"time"

	"github.com/spindle/spindle/internal/hook"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/sched"
)

// startProcessor starts a processor that has been counted. The reader never calls
// it, for the runtime may be known only as that of the calling task.
func (p *pipeline[T, R]) startProcessor() error {
	err := hook.Go(p.ctx, func() { p.outcome.watch(p.process, p.endProcessor) })
	if err != nil {
		p.endProcessor()
	}
	return err
}

func (p *pipeline[T, R]) endProcessor() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.processors--
	p.progress.wakeOne()
}

// process is a processor.
func (p *pipeline[T, R]) process() error {
	for {
		b, recruit := p.take()
		if b == nil {
			return nil
		}
		if recruit {
			if err := p.startProcessor(); err != nil {
				return err
			}
		}
		start := clock.Now()
		b.results = make([]R, len(b.items))
		for i, item := range b.items {
			if p.stopped() {
				return context.Cause(p.ctx)
			}
			var err error
			if b.results[i], err = p.f(p.ctx, item); err != nil {
				return err
			}
		}
		p.finish(b, time.Duration(clock.Now()-start))
		sched.Yield() // to a consumer that is a task, and to other work beside an endless sequence
	}
}

// take waits for a batch, and returns nil when none will come. If that leaves no
// processor free for the next one, it counts another for the caller to start.
func (p *pipeline[T, R]) take() (b *batch[T, R], recruit bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.todo) == 0 {
		if !p.reading || p.stopped() {
			return nil, false
		}
		p.work.wait(&p.mu)
	}
	b = popFirst(&p.todo)
	if p.how == inOrder {
		p.deliveries = append(p.deliveries, b)
	}
	p.busy++
	if recruit = p.busy == p.processors && p.processors < p.workers; recruit {
		p.processors++
	}
	return b, recruit
}

// finish passes a batch on, and sizes the next ones by the time that it took.
func (p *pipeline[T, R]) finish(b *batch[T, R], took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	fitting := batchTime * time.Duration(len(b.items)) / max(took, 1)
	p.batchLen = max(1, min(int(min(fitting, maxBatch)), 2*p.batchLen))
	b.items, b.done = nil, true
	switch p.how {
	case discarded:
		p.release(len(b.results)) // the consumer hears of the last batch when a stage ends
	case whenReady:
		p.deliveries = append(p.deliveries, b)
		p.progress.wakeOne()
	case inOrder:
		p.progress.wakeOne()
	}
}
