package par

import (
	"context"
	"time"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/span"
)

// startProcessor starts a processor that has been counted. The first works in the caller's place.
func (p *stream[T, R]) startProcessor(first bool) {
	if !p.onGoroutines {
		p.team.Go(first, p.serve)
		return
	}
	label, start := p.team.Label(), p.team.Spawning()
	label.Retain()
	go label.External(nil, func(r *engine.Runner) {
		defer start.Begin(r, &p.paths)()
		p.serve(r, true)
	}, func(engine.Ending) { label.Release() })
}

// serve is the whole of a processor. The caller does not wait for one that starts too late.
func (p *stream[T, R]) serve(r *engine.Runner, room bool) {
	p.mu.Lock()
	if room = room && !p.stopped(); room {
		p.running++
	} else {
		p.processors--
	}
	p.mu.Unlock()
	if !room {
		r.Omit()
		return
	}
	p.outcome.watch(p.team.Label(), func() error { return p.process(r) }, func() {
		p.paths.Arrive()
		r.FinishEarly()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.processors--
		p.running--
		p.progress.wakeOne()
	})
}

func (p *stream[T, R]) process(r *engine.Runner) error {
	for {
		b, recruit := p.take()
		if b == nil {
			return nil
		}
		if recruit {
			p.startProcessor(false)
		}
		start := clock.Now()
		b.results = make([]R, len(b.items))
		for i, item := range b.items {
			if p.stopped() {
				return context.Cause(p.ctx)
			}
			var err error
			if b.results[i], err = p.call(r, item); err != nil {
				return err
			}
		}
		now := clock.Now()
		p.finish(b, time.Duration(now-start))
		r.BetweenSteps(now)
	}
}

// call puts each item on a path of its own, if span is measured.
func (p *stream[T, R]) call(r *engine.Runner, item T) (R, error) {
	if track := span.Own(); track != nil {
		defer track.End(track.Begin(p.start, r.TaskName()), &p.paths)
	}
	return p.f(p.ctx, item)
}

// take waits for a batch, and returns nil when none will come. If that leaves no
// processor free for the next one, it counts another for the caller to start.
func (p *stream[T, R]) take() (b *batch[T, R], recruit bool) {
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
	if recruit = p.busy == p.processors && p.processors < p.width; recruit {
		p.processors++
	}
	return b, recruit
}

// finish passes a batch on, and sizes the next ones by the time that it took.
func (p *stream[T, R]) finish(b *batch[T, R], took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	fitting := batchTime * time.Duration(len(b.items)) / max(took, 1)
	p.batchLen = max(1, min(int(min(fitting, time.Duration(p.maxBatch))), 2*p.batchLen))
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
