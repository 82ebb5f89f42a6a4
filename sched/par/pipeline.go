package par

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/spindle/spindle/internal/engine"
)

// A Pipeline is a source and the stages that follow it, of which the last gives items of type T.
// [Source] begins one, [Pipe] and [Sink] extend it, and [Pipeline.Run] runs it. It is only a
// description, so it may be extended or run more than once.
//
// Each stage has a name, under which each of its calls is counted as a task. The time
// for which the source or a serial stage is occupied is /waits/time/wait@pipeline stage NAME.
//
// While items take less than about 2 µs from the source to the end, sharing them would cost more
// than it gains, and one task takes each through all stages. The stages' times are then sampled,
// their percentiles leave those calls out, and their counts are added at each sample and at the end.
type Pipeline[T any] struct {
	// connect makes the stages for one run, with next after them. It returns the source's loop.
	connect func(run *pipelineRun, next func(*token, T)) (read func() error)
	mistake error // the first in the arguments so far
}

// A Mode says how many items a stage takes at once, and in which order.
type Mode int

// The modes. A call of a serial stage happens before its next call, so its state needs no lock.
const (
	Parallel       Mode = iota + 1 // any number at once
	SerialInOrder                  // one at a time, in the order of the source
	SerialAnyOrder                 // one at a time, as they arrive
)

var errZeroPipeline = errors.New("par: a Pipeline without a source; begin it with par.Source")

// Source begins a pipeline with a sequence, which may be endless and may block. An error that it
// yields stops the pipeline.
//
// A sequence can only be stopped when it yields, and Run waits for that. For one that
// may block for ever, use [SourceContext].
func Source[T any](name string, items iter.Seq2[T, error]) Pipeline[T] {
	if items == nil {
		return Pipeline[T]{mistake: fmt.Errorf("par: the source %q has a nil sequence", name)}
	}
	return SourceContext(name, func(context.Context) iter.Seq2[T, error] { return items })
}

// SourceContext is [Source] for a sequence that watches the pipeline's context, which is
// cancelled by the first failure. Each run calls open once.
func SourceContext[T any](name string, open func(context.Context) iter.Seq2[T, error]) Pipeline[T] {
	connect := func(run *pipelineRun, next func(*token, T)) func() error {
		source := run.addStage(name, SerialInOrder)
		return func() error {
			for item, err := range open(run.ctx) {
				if err != nil || run.stopped() {
					return cmp.Or(err, context.Cause(run.ctx))
				}
				if run.called(source); run.inline {
					next(nil, item)
				} else {
					run.admit(bind(next, item))
				}
				if run.stopped() {
					break
				}
			}
			return context.Cause(run.ctx)
		}
	}
	return Pipeline[T]{connect, checkStage(name, SerialInOrder, open == nil)}
}

// Pipe returns p followed by a stage that turns each item into f of it.
func Pipe[T, R any](p Pipeline[T], name string, mode Mode, f func(context.Context, T) (R, error)) Pipeline[R] {
	connect := func(run *pipelineRun, next func(*token, R)) func() error {
		s := run.addStage(name, mode)
		process := func(t *token, item T) {
			var result R
			if run.call(s, t, func() (err error) { result, err = f(run.ctx, item); return err }) {
				next(t, result)
			}
		}
		return p.connect(run, func(t *token, item T) {
			switch {
			case t == nil:
				result, err := f(run.ctx, item)
				if run.called(s); err != nil {
					run.outcome.fail(err)
					return
				}
				next(nil, result)
			case mode == Parallel || run.enter(s, t, bind(process, item)):
				process(t, item)
			}
		})
	}
	return Pipeline[R]{connect, cmp.Or(p.check(), checkStage(name, mode, f == nil))}
}

// Sink is [Pipe] for a last stage, which has no result.
func Sink[T any](p Pipeline[T], name string, mode Mode, f func(context.Context, T) error) Pipeline[struct{}] {
	if f == nil {
		return Pipe[T, struct{}](p, name, mode, nil)
	}
	return Pipe(p, name, mode, func(ctx context.Context, item T) (struct{}, error) { return struct{}{}, f(ctx, item) })
}

// Run takes every item of the source through the stages, and drops what the last one returns.
//
// At most inFlight items exist at once, counting the one that the source is making; 0 means two
// for each worker. That also bounds the calls of a parallel stage that block. Parallelism is only
// allowed, so a call must not wait for a later item.
//
// The first error or panic cancels the stages' context and drops the items in flight, even earlier
// ones. Run returns, as the package promises, once the source and the running calls have.
func (p Pipeline[T]) Run(ctx context.Context, inFlight int) error {
	if err := cmp.Or(p.check(), check(ctx, "Pipeline.Run", inFlight, false)); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	team, inner, err := engine.NewTeam(ctx)
	if err != nil {
		return err
	}
	defer team.Release()
	run := &pipelineRun{team: team.Bounded(), inFlight: cmp.Or(inFlight, 2*team.Label().Pool().Workers()), debt: initialDebt}
	run.ctx, run.outcome.cancel = team.Context(inner)
	defer run.outcome.cancel(nil)
	read := p.connect(run, func(t *token, _ T) {
		if t != nil {
			run.retire(t)
		}
	})
	// A sequence that watches the caller's context may have ended early, and before Go has cancelled ours.
	return run.run(func() error { return cmp.Or(read(), context.Cause(ctx)) })
}

func (p Pipeline[T]) check() error {
	if p.mistake == nil && p.connect == nil {
		return errZeroPipeline
	}
	return p.mistake
}

func checkStage(name string, mode Mode, nilFunction bool) error {
	switch {
	case name == "":
		return errors.New("par: a stage of a Pipeline has no name")
	case mode < Parallel || mode > SerialAnyOrder:
		return fmt.Errorf("par: the stage %q has the mode %d; give Parallel, SerialInOrder or SerialAnyOrder", name, mode)
	case nilFunction:
		return fmt.Errorf("par: the stage %q has a nil function", name)
	}
	return nil
}

// bind keeps the allocation out of the callers' inline paths.
func bind[T any](f func(*token, T), item T) func(*token) { return func(t *token) { f(t, item) } }
